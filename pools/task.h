#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "pools/clock.h"
#include "pools/context.h"
#include "pools/list.h"
#include "pools/outcome.h"
#include "pools/slot.h"

namespace sluice {

class Batch;

enum class Priority : uint8_t { kHigh, kNormal, kLow };
inline constexpr size_t kPriorities = 3;

// Tasks that point to one Batcher, and wait one behind another, may share a slot and a thread.
struct Batcher {
  int most = 1;
  // In place of the tasks' own Run, when there are two or more.
  void (*run)(Batch&) = nullptr;
};

// What a pool needs to know of a task to queue it.
struct TaskTerms {
  // True if the task asks for nothing but the next place in line.
  bool plain() const {
    return key == 0 && !reserve && deadline == kNever && priority == Priority::kNormal;
  }

  // Names the task in Pool::Tasks and Pool::Cancel.
  uint64_t id = 0;
  // Whose task it is. In a fair pool, lanes take turns.
  uint64_t lane = 0;
  // Tasks that share a key run one at a time in arrival order, whatever their priority. 0 is none.
  uint64_t key = 0;
  // The task times out at this moment, whether it is waiting or running.
  TimePoint deadline = kNever;
  // The task times out when it has run for this long.
  Duration timeout = kForever;
  const Batcher* batcher = nullptr;
  // Memory that the task holds while it waits, counted against the pool's `queue_bytes`.
  uint32_t bytes = 0;
  Priority priority = Priority::kNormal;
  // Goes past `queue_size`, and is never shed. `queue_bytes` still holds.
  bool forced = false;
  // The task waits in the pool's reserve, a queue of its own that takes turns with the other. It is
  // never refused or shed, so its submitter must bound the reserve. It counts as submitted only
  // once it has a slot, and at a shutdown it ends as kReturned.
  bool reserve = false;
  // The task gets OnSlot in place of Run, and never a thread.
  bool threadless = false;
};

// What a task says of itself in a listing.
struct TaskLabel {
  std::string id;  // If it has one other than `terms.id`.
  std::string kind;
  std::string owner;
  std::optional<float> progress;  // From 0 to 1.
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
  // The task runs until it releases `lease`. It is called like the callbacks below.
  virtual void OnSlot(Lease /*lease*/) noexcept {}
  virtual void OnFailure(const absl::Status& /*status*/) noexcept {}
  virtual void OnRejection(const Rejection& rejection) noexcept { OnFailure(rejection.ToStatus()); }
  virtual void OnAfter() noexcept {}
  // The one method that is called under the pool's lock, and perhaps during Run. It may only read
  // what is atomic or does not change.
  virtual TaskLabel Label() const { return {}; }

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
  friend class Shares;
  friend class TaskQueue;

  enum class State : uint8_t {
    kNew,
    kOutside,  // Waits for room in the queue. Not yet counted as submitted.
    kQueued,
    kInReserve,
    kReady,  // Has a slot, and waits for a thread.
    kRunning,
    kStopping,  // Running, and told to stop. `outcome_` says why.
    kEnded,
  };

  // Whether the pool may turn it away for waiting too long or for coming too late.
  bool sheddable() const { return !terms.forced && !terms.reserve && !patient_; }
  bool evictable() const { return sheddable() && terms.key == 0; }

  // All below is guarded by the pool's lock until the task has ended.
  State state_ = State::kNew;
  Outcome outcome_ = Outcome::kSucceeded;
  RejectReason reject_reason_ = RejectReason::kQueueFull;
  bool patient_ = false;     // Submitted to wait for room.
  bool behind_key_ = false;  // Queued behind an earlier task with the same key.
  bool in_share_ = false;    // Queued in a lane of its own, as in a fair pool.
  bool watched_ = false;     // It has a `watch_entry_`.
  // How many tasks its time in a slot accounts for. Of a batch, one has all and the rest have 0.
  int stands_for_ = 1;
  ListLinks<Task> links_;
  ListLinks<Task> arrival_links_;
  TimePoint submitted_;
  TimePoint started_ = kNever;
  TimePoint ended_;
  absl::Status failure_;
  Slot* slot_ = nullptr;
  std::shared_ptr<Context> context_;
  std::multimap<TimePoint, Task*>::iterator watch_entry_;
  std::list<Task*>::iterator eviction_entry_;

 public:
  using Line = List<Task, &Task::links_>;
  using Arrivals = List<Task, &Task::arrival_links_>;
};

}  // namespace sluice
