#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "pools/pool_core.h"
#include "pools/pool_options.h"
#include "pools/slot.h"
#include "pools/snapshot.h"
#include "pools/task.h"
#include "pools/timers.h"
#include "pools/turn_lock.h"

namespace sluice {

// A named executor: a number of slots, threads to fill them, and a bounded queue.
//
// A task takes a free slot, or else waits in the queue, or else is refused. So a pool that runs N
// at once with `queue_size` Q admits exactly N + Q. Threads start when they are first needed. If
// one cannot be started, its task keeps its slot and the pool tries again.
//
// Any thread may call any method, a task's own included, and only AwaitTermination and the
// destructor block. One lock covers the queue and the counters. That makes a snapshot exact, and
// caps one pool at some millions of tasks a second however many cores there are.
class Pool {
 public:
  // `timers` must outlive the pool.
  static absl::StatusOr<std::unique_ptr<Pool>> Create(std::string name, const PoolOptions& options,
                                                      Timers& timers);
  // Shuts down, and waits for every admitted task.
  ~Pool();

  const std::string& name() const { return name_; }
  bool is_direct() const { return direct_; }
  // Whether tasks' lanes matter, for a submitter to whom they cost something.
  bool is_fair() const { return fair_.load(std::memory_order_relaxed); }

  // Admits or refuses each task in order, all in one step.
  void Submit(std::span<Task* const> tasks);
  void Submit(Task& task) { Submit(std::array{&task}); }

  // As Submit, but tasks that find the pool full wait outside it, in order, and later arrivals
  // cannot pass them. They are never shed, and must share a lane. `entered` is called once, when
  // all are in the pool or have ended. The pool does not bound what waits outside, so submit no
  // more until then.
  void SubmitWhenRoom(std::span<Task* const> tasks, absl::AnyInvocable<void()> entered);

  // Ends a waiting task now, or tells a running one to stop. It does nothing to a task that has
  // ended. The task must have been submitted to this pool, and must not be destroyed meanwhile.
  void Cancel(Task& task, Outcome outcome = Outcome::kCancelled);
  // The same by `terms.id`, and only for a task whose label has `owner`, if one is given. False
  // if the pool has no such task. It takes a pass over the queue.
  bool Cancel(uint64_t id, std::optional<absl::string_view> owner = std::nullopt);

  // Ends the tasks that wait in the reserve, as kReturned.
  void ReturnReserve();

  // Changes any option but to or from kDirect, and harms no task. Growing starts waiting tasks
  // now. Shrinking lowers concurrency as tasks finish.
  absl::Status Reconfigure(const PoolOptions& options);

  // Refuses new tasks. Admitted ones still run, but a paused pool refuses those that wait.
  void Shutdown();
  // The same, and calls `listener` once when the tasks and threads have ended: at once, if they
  // have. It must not destroy the pool. FAILED_PRECONDITION if a listener was given before.
  absl::Status Shutdown(absl::AnyInvocable<void()> listener);
  // Shuts down, refuses the tasks that have not started, and tells the running ones to stop.
  void Abort();
  // True once the pool is shut down and its tasks and threads have ended. `until` is real time.
  bool AwaitTermination(TimePoint until = kNever);

  PoolSnapshot Snapshot();
  // Up to `limit` waiting and running tasks, in order of id. It takes a pass over the queue.
  std::vector<TaskSnapshot> Tasks(uint64_t first_id = 0, size_t limit = SIZE_MAX);
  std::vector<ThreadSnapshot> Threads();

 private:
  friend class Batch;
  friend class Lease;
  friend class Slot;

  Pool(std::string name, const PoolOptions& options, Timers& timers);

  // Runs `change(core, step)` under the lock, and then carries out the step without it.
  void Change(auto change) ABSL_LOCKS_EXCLUDED(lock_);
  void CarryOut(Step& step) ABSL_LOCKS_EXCLUDED(lock_);
  bool Terminated() ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock_);
  void AnnounceIfTerminated(Step& step) ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock_);
  static absl::Status RunGuarded(Slot& slot) noexcept;
  static absl::Status RunGuarded(Batch& batch) noexcept;
  static void CaptureContext(std::span<Task* const> tasks);
  void Work(Crew::Worker& worker);
  void RunDirectly(Task& task);
  void Release(Slot& slot, absl::Status status);

  const std::string name_;
  const Clock& clock_;
  const bool direct_;
  std::atomic<bool> fair_;
  std::condition_variable_any terminated_;
  Intake intake_;

  alignas(64) TurnLock lock_;
  PoolCore core_ ABSL_GUARDED_BY(lock_);
  int releases_under_way_ ABSL_GUARDED_BY(lock_) = 0;
  bool had_listener_ ABSL_GUARDED_BY(lock_) = false;
  absl::AnyInvocable<void()> listener_ ABSL_GUARDED_BY(lock_);

  Timer alarm_;  // Last, so that it is the first to be destroyed.
};

}  // namespace sluice
