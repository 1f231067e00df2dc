#pragma once

#include <array>
#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "pools/task.h"

namespace sluice {

// Tasks whose terms are plain, in arrival order, linked so that a queue can take them all at once.
struct PlainTasks {
  void PushBack(Task& task) {
    ++size;
    bytes += task.terms.bytes;
    line.PushBack(task);
    arrivals.PushBack(task);
  }

  int64_t size = 0;
  int64_t bytes = 0;
  Task::Line line;
  Task::Arrivals arrivals;
};

// Decides which waiting task runs next. It has no threads, no lock and no clock, and does
// everything in constant time.
//
// Tasks leave by priority and then first in, first out, except that a priority which has been
// passed over kPatience times goes next. A task whose key is held waits apart until ReleaseKey.
// A task holds its key from the time it is first in line for that key until it ends.
class TaskQueue {
 public:
  static constexpr int kPatience = 8;

  int64_t size() const { return size_; }
  int64_t bytes() const { return bytes_; }
  // The task that has waited longest. Null when the queue is empty.
  Task* oldest() const { return arrivals_.front(); }

  // True if tasks will leave in the order in which they came.
  bool first_in_first_out() const {
    return lines_[Index(Priority::kHigh)].empty() && lines_[Index(Priority::kLow)].empty() &&
           keys_.empty();
  }

  bool KeyIsHeld(const Task& task) const {
    return task.terms.key != 0 && keys_.contains(task.terms.key);
  }
  // For a task that starts without queueing. Its key must be free.
  void HoldKey(const Task& task) {
    if (task.terms.key != 0) keys_.try_emplace(task.terms.key);
  }
  // For a task that held its key and has ended.
  void ReleaseKey(const Task& task) {
    if (task.terms.key != 0) PassKeyOn(task.terms.key);
  }

  void Push(Task& task);
  void Append(PlainTasks tasks);
  // Null when no waiting task may start.
  Task* Pop();
  // Takes out a waiting task, and passes its key on if it held it.
  void Remove(Task& task);

 private:
  static constexpr size_t kPriorities = 3;

  Task::Line& LineOf(const Task& task) { return lines_[Index(task.terms.priority)]; }
  void PassKeyOn(uint64_t key);
  void Forget(Task& task);

  int64_t size_ = 0;
  int64_t bytes_ = 0;
  Task::Arrivals arrivals_;
  std::array<Task::Line, kPriorities> lines_;
  std::array<int, kPriorities> passed_over_{};
  // Each key that is held, with the tasks that wait for it.
  absl::flat_hash_map<uint64_t, Task::Line> keys_;
};

}  // namespace sluice
