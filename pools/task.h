#pragma once

#include <cstdint>
#include <map>

#include "absl/status/status.h"
#include "pools/clock.h"
#include "pools/list.h"
#include "pools/outcome.h"

namespace sluice {

class Slot;

enum class Priority : uint8_t { kHigh, kNormal, kLow };

// What a pool needs to know of a task to queue it.
struct TaskTerms {
  // True if the task asks for nothing but the next place in line.
  bool plain() const { return key == 0 && deadline == kNever && priority == Priority::kNormal; }

  // Tasks that share a key run one at a time in arrival order, whatever their priority. 0 is none.
  uint64_t key = 0;
  // The task times out at this moment, whether it is waiting or running.
  TimePoint deadline = kNever;
  // The task times out when it has run for this long.
  Duration timeout = kForever;
  // Memory that the task holds while it waits, counted against the pool's `queue_bytes`.
  uint32_t bytes = 0;
  Priority priority = Priority::kNormal;
};

// One piece of work for a pool. It is submitted once, and then gets one of these sequences:
//
//   success                                Run, OnAfter
//   Run fails, throws or is told to stop   Run, OnFailure, OnAfter
//   cancelled or expired while waiting     OnFailure, OnAfter
//   refused                                OnRejection, OnAfter
//
// The pool does not own a task. OnAfter is its last touch, so OnAfter may delete the task.
//
// The On... callbacks run with no lock held, after the task's slot is free and the counters have
// moved, on whichever thread ended the task. That may be the submitter's, before Submit returns.
// They hold up that thread's next task, so they must not block.
class Task {
 public:
  Task() = default;
  virtual ~Task() = default;
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;

  // Long work should watch `slot.stop_token()`. The pool never interrupts a thread.
  virtual absl::Status Run(Slot& slot) = 0;
  virtual void OnFailure(const absl::Status& /*status*/) noexcept {}
  virtual void OnRejection(const Rejection& rejection) noexcept { OnFailure(rejection.ToStatus()); }
  virtual void OnAfter() noexcept {}

  // Valid from the first On... callback.
  Outcome outcome() const { return outcome_; }
  bool started() const { return started_ != kNever; }
  Duration queue_time() const { return (started() ? started_ : ended_) - submitted_; }
  Duration run_time() const { return started() ? ended_ - started_ : Duration::zero(); }

  // Set before the task is submitted, and left alone afterwards.
  TaskTerms terms;

 private:
  friend class Intake;
  friend class Ledger;
  friend class Pool;
  friend class PoolCore;
  friend class TaskQueue;

  enum class State : uint8_t {
    kNew,
    kOutside,  // Waits for room in the queue. Not yet counted as submitted.
    kQueued,
    kReady,  // Has a slot, and waits for a thread.
    kRunning,
    kStopping,  // Running, and told to stop. `outcome_` says why.
    kEnded,
  };

  // All below is guarded by the pool's lock until the task has ended.
  State state_ = State::kNew;
  Outcome outcome_ = Outcome::kSucceeded;
  RejectReason reject_reason_ = RejectReason::kQueueFull;
  bool behind_key_ = false;  // Queued behind an earlier task with the same key.
  ListLinks<Task> links_;
  ListLinks<Task> arrival_links_;
  TimePoint submitted_;
  TimePoint started_ = kNever;
  TimePoint ended_;
  absl::Status failure_;
  Slot* slot_ = nullptr;
  std::multimap<TimePoint, Task*>::iterator deadline_entry_;

 public:
  using Line = List<Task, &Task::links_>;
  using Arrivals = List<Task, &Task::arrival_links_>;
};

}  // namespace sluice
