#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "pools/task_queue.h"
#include "pools/turn_lock.h"

namespace sluice {

// The far end of a busy pool's queue, under a lock of its own.
//
// While every slot is taken and the queue is first in, first out, a new task can only join the
// back or be refused. The pool then opens the intake and gives it the room that the queue has left.
// A submitter uses that room without touching what the pool's threads touch, so the two sides run
// on two cores at full speed. The pool takes the tasks over, in one splice, when its own run out
// and before it does anything that depends on them. So nothing can tell that they were apart.
class alignas(64) Intake {
 public:
  // From any thread. It takes all or none. False if they must be put to the pool itself.
  bool Offer(std::span<Task* const> tasks, const Clock& clock) {
    if (!open_.load(std::memory_order_relaxed)) return false;
    int64_t bytes = 0;
    for (const Task* task : tasks) {
      if (!task->terms.plain()) return false;
      bytes += task->terms.bytes;
    }
    const TimePoint now = clock.Now();
    Turn turn(lock_);
    const Load& load = tasks_.load;
    if (load.tasks + std::ssize(tasks) > room_.tasks || load.bytes + bytes > room_.bytes)
      return false;
    for (Task* task : tasks) {
      task->submitted_ = now;
      task->state_ = Task::State::kQueued;
      tasks_.PushBack(*task);
    }
    return true;
  }

  // These are called under the pool's lock.
  void Open(Load room) {
    Turn turn(lock_);
    room_ = room;
    open_.store(true, std::memory_order_relaxed);
  }
  PlainTasks Close() {
    Turn turn(lock_);
    room_ = {};
    open_.store(false, std::memory_order_relaxed);
    return std::exchange(tasks_, {});
  }

 private:
  std::atomic<bool> open_ = false;  // Only a hint: it is `room_` that decides.
  TurnLock lock_;
  Load room_ ABSL_GUARDED_BY(lock_);
  PlainTasks tasks_ ABSL_GUARDED_BY(lock_);
};

}  // namespace sluice
