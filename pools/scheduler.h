#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "pools/context.h"
#include "pools/mutex.h"
#include "pools/pool.h"
#include "pools/timers.h"

namespace sluice {

// When something runs. With neither `every` nor `pause_between`, it runs once.
struct Cadence {
  // INVALID_ARGUMENT for a period under a millisecond, a negative delay, or both kinds of period.
  absl::Status Validate() const;
  bool operator==(const Cadence&) const = default;

  Duration initial_delay{};
  Duration every = kForever;          // From start to start.
  Duration pause_between = kForever;  // From the end of one run to the start of the next.
};

struct ScheduleCounts {
  std::atomic<uint64_t> runs = 0;
  std::atomic<uint64_t> failures = 0;  // Refusals included.
  std::atomic<uint64_t> skipped_ticks = 0;
};

// Hands work to pools when it is due, from the timers' thread. Any thread may use it.
//
// A schedule goes on after a failure or a refusal, and never overlaps itself. A tick that comes
// while a run is under way, or that has been missed, is skipped and counted. Each run has the
// context of the thread that added the schedule.
class Scheduler {
 public:
  // Begins a run without blocking. `done(succeeded)` must then be called once, on any thread.
  using Done = absl::AnyInvocable<void(bool)>;
  using Start = absl::AnyInvocable<void(Done)>;

  class Schedule;
  using Handle = std::shared_ptr<Schedule>;  // Dropping it cancels nothing.

  // `timers` must outlive the scheduler.
  explicit Scheduler(Timers& timers)
      : clock_(timers.clock()), alarm_(timers, [this] { StartDue(); }) {}
  // Shuts down, and waits for the runs that are under way.
  ~Scheduler();

  // `counts`, if given, must outlive the scheduler. UNAVAILABLE after Shutdown.
  absl::StatusOr<Handle> Add(const Cadence& cadence, Start start, ScheduleCounts* counts = nullptr);
  // Runs `function` on `pool`. A throw is a failure.
  absl::StatusOr<Handle> Add(const Cadence& cadence, Pool& pool, std::function<void()> function,
                             ScheduleCounts* counts = nullptr);

  // Removes the schedule at once. A run that is under way finishes.
  void Cancel(const Handle& schedule);
  // Cancels every schedule.
  void Shutdown();

 private:
  using Agenda = std::multimap<TimePoint, Handle>;

  void Plan(const Handle& schedule, TimePoint time) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Handle TakeDue(TimePoint now) ABSL_LOCKS_EXCLUDED(mutex_);
  void StartDue();
  void OnDone(const Handle& schedule, bool succeeded);

  const Clock& clock_;
  ScheduleCounts uncounted_;
  std::condition_variable run_ended_;

  Mutex mutex_;
  Agenda agenda_ ABSL_GUARDED_BY(mutex_);
  int under_way_ ABSL_GUARDED_BY(mutex_) = 0;
  bool shut_down_ ABSL_GUARDED_BY(mutex_) = false;

  Timer alarm_;  // Last, so that it is the first to be destroyed.
};

}  // namespace sluice
