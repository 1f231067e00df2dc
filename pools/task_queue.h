#pragma once

#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "pools/lane.h"
#include "pools/shares.h"
#include "pools/task.h"

namespace sluice {

// Tasks whose terms are plain, in arrival order, linked so that a queue can take them all at once.
struct PlainTasks {
  void PushBack(Task& task) {
    load.Add(task);
    line.PushBack(task);
    arrivals.PushBack(task);
  }

  Load load;
  Task::Line line;
  Task::Arrivals arrivals;
};

// Decides which waiting task runs next. It has no threads, no lock and no clock.
//
// Lanes take turns, and each orders its own tasks. Unless tasks are pushed as fair, there is one
// lane for all, and everything takes constant time. A task whose key is held waits apart until
// ReleaseKey. A task holds its key from the time it is first in line for that key until it ends.
class TaskQueue {
 public:
  int64_t size() const { return load_.tasks; }
  int64_t bytes() const { return load_.bytes; }
  const Shares& shares() const { return shares_; }
  // The task that has waited longest. Null when the queue is empty.
  Task* oldest() const { return arrivals_.front(); }

  // True if tasks will leave in the order in which they came.
  bool first_in_first_out() const {
    return common_.SizeOf(Priority::kNormal) == size() && keys_.empty();
  }
  // The fewest tasks that would start before `task`, if it were pushed now.
  int64_t Ahead(const Task& task, bool fair) const;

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

  void Push(Task& task, bool fair);
  void Append(PlainTasks tasks);
  // The task that Pop would give. Null when no waiting task may start.
  Task* Peek() const { return turns_.empty() ? nullptr : &NextLane().Next(); }
  Task* Pop();
  // Takes out a waiting task, and passes its key on if it held it.
  void Remove(Task& task);

 private:
  using Turns = List<Lane, &Lane::links>;

  Lane& LaneOf(const Task& task) { return task.in_share_ ? shares_.LaneOf(task) : common_; }
  // A lane goes to the back only when the next turn comes, so that it is behind the lanes that
  // arrived while its task ran.
  Lane& NextLane() const {
    Lane& first = *turns_.front();
    return first.had_turn && &first != turns_.back() ? *Turns::Next(first) : first;
  }
  void Join(Lane& lane);
  void Enter(Task& task);
  void Leave(Lane& lane, Task& task);
  void PassKeyOn(uint64_t key);
  void Forget(Task& task);

  Load load_;
  Task::Arrivals arrivals_;
  Turns turns_;  // The lanes that are not empty.
  int64_t lane_count_ = 0;
  Lane common_;
  // Each key that is held, with the tasks that wait for it.
  absl::flat_hash_map<uint64_t, Task::Line> keys_;
  Shares shares_;
};

}  // namespace sluice
