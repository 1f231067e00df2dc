#include "pools/task_queue.h"

#include <algorithm>

namespace sluice {

int64_t TaskQueue::Ahead(const Task& task, bool fair) const {
  const Lane* lane = fair ? shares_.Find(task.terms.lane) : &common_;
  const int64_t own = lane == nullptr ? 0 : lane->SizeFrom(task.terms.priority);
  return own + std::max<int64_t>(0, lane_count_ - 1);
}

void TaskQueue::Push(Task& task, bool fair) {
  load_.Add(task);
  arrivals_.PushBack(task);
  task.in_share_ = fair;
  if (fair) shares_.Add(task);
  if (task.terms.key != 0) {
    const auto [entry, was_free] = keys_.try_emplace(task.terms.key);
    task.behind_key_ = !was_free;
    if (task.behind_key_) return entry->second.PushBack(task);
  }
  Enter(task);
}

void TaskQueue::Append(PlainTasks tasks) {
  if (tasks.load.tasks == 0) return;
  load_.tasks += tasks.load.tasks;
  load_.bytes += tasks.load.bytes;
  arrivals_.Append(std::move(tasks.arrivals));
  Join(common_);
  common_.AppendNormal(std::move(tasks.line), tasks.load.tasks);
}

Task* TaskQueue::Pop() {
  if (turns_.empty()) return nullptr;
  Lane& lane = NextLane();
  if (&lane != turns_.front()) {
    turns_.PushBack(*turns_.PopFront());
    turns_.back()->had_turn = false;
  }
  lane.had_turn = true;
  Task& task = lane.Next();
  lane.CountTurn(task);
  Leave(lane, task);
  Forget(task);
  return &task;
}

void TaskQueue::Remove(Task& task) {
  if (task.behind_key_) {
    keys_[task.terms.key].Remove(task);
  } else {
    Leave(LaneOf(task), task);
    ReleaseKey(task);
  }
  Forget(task);
}

void TaskQueue::Join(Lane& lane) {
  if (lane.size() > 0) return;
  lane.had_turn = false;
  turns_.PushBack(lane);
  ++lane_count_;
}

void TaskQueue::Enter(Task& task) {
  Lane& lane = LaneOf(task);
  Join(lane);
  lane.Push(task);
}

void TaskQueue::Leave(Lane& lane, Task& task) {
  lane.Remove(task);
  if (lane.size() > 0) return;
  turns_.Remove(lane);
  --lane_count_;
}

void TaskQueue::PassKeyOn(uint64_t key) {
  const auto entry = keys_.find(key);
  Task* next = entry->second.PopFront();
  if (next == nullptr) return keys_.erase(entry);
  next->behind_key_ = false;
  Enter(*next);
}

void TaskQueue::Forget(Task& task) {
  load_.Remove(task);
  arrivals_.Remove(task);
  if (task.in_share_) shares_.Remove(task);
}

}  // namespace sluice
