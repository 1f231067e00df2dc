#include "pools/task_queue.h"

namespace sluice {

void TaskQueue::Push(Task& task) {
  ++size_;
  bytes_ += task.terms.bytes;
  arrivals_.PushBack(task);
  if (task.terms.key != 0) {
    const auto [entry, was_free] = keys_.try_emplace(task.terms.key);
    task.behind_key_ = !was_free;
    if (task.behind_key_) return entry->second.PushBack(task);
  }
  LineOf(task).PushBack(task);
}

void TaskQueue::Append(PlainTasks tasks) {
  size_ += tasks.size;
  bytes_ += tasks.bytes;
  arrivals_.Append(std::move(tasks.arrivals));
  lines_[Index(Priority::kNormal)].Append(std::move(tasks.line));
}

Task* TaskQueue::Pop() {
  size_t chosen = kPriorities;
  for (size_t priority = 0; priority < kPriorities; ++priority) {
    if (lines_[priority].empty()) continue;
    if (chosen == kPriorities || ++passed_over_[priority] > kPatience) chosen = priority;
  }
  if (chosen == kPriorities) return nullptr;
  passed_over_[chosen] = 0;
  Task* task = lines_[chosen].PopFront();
  Forget(*task);
  return task;
}

void TaskQueue::Remove(Task& task) {
  Forget(task);
  if (task.behind_key_) return keys_[task.terms.key].Remove(task);
  LineOf(task).Remove(task);
  ReleaseKey(task);
}

void TaskQueue::PassKeyOn(uint64_t key) {
  const auto entry = keys_.find(key);
  Task* next = entry->second.PopFront();
  if (next == nullptr) return keys_.erase(entry);
  next->behind_key_ = false;
  LineOf(*next).PushBack(*next);
}

void TaskQueue::Forget(Task& task) {
  --size_;
  bytes_ -= task.terms.bytes;
  arrivals_.Remove(task);
}

}  // namespace sluice
