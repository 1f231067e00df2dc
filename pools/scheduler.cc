#include "pools/scheduler.h"

#include <algorithm>
#include <utility>

namespace sluice {

class Scheduler::Schedule {
 public:
  const Cadence cadence;
  Start start;
  ScheduleCounts& counts;
  const std::shared_ptr<Context> context = Context::Current();

  // Guarded by the scheduler's mutex.
  std::optional<Agenda::iterator> entry;
  bool running = false;
  bool cancelled = false;
};

absl::Status Cadence::Validate() const {
  if (initial_delay < Duration::zero()) {
    return absl::InvalidArgumentError("initial_delay must not be negative");
  }
  if (every != kForever && pause_between != kForever) {
    return absl::InvalidArgumentError("give every or pause_between, not both");
  }
  if (std::min(every, pause_between) < std::chrono::milliseconds(1)) {
    return absl::InvalidArgumentError(std::string(every != kForever ? "every" : "pause_between") +
                                      " must be 1ms or more");
  }
  return absl::OkStatus();
}

Scheduler::~Scheduler() {
  Shutdown();
  MutexLock lock(mutex_);
  while (under_way_ > 0) mutex_.Wait(run_ended_);
}

absl::StatusOr<Scheduler::Handle> Scheduler::Add(const Cadence& cadence, Start start,
                                                 ScheduleCounts* counts) {
  if (absl::Status status = cadence.Validate(); !status.ok()) return status;
  Handle schedule(
      new Schedule{cadence, std::move(start), counts != nullptr ? *counts : uncounted_});
  MutexLock lock(mutex_);
  if (shut_down_) return absl::UnavailableError("the scheduler is shut down");
  Plan(schedule, After(clock_.Now(), cadence.initial_delay));
  return schedule;
}

absl::StatusOr<Scheduler::Handle> Scheduler::Add(const Cadence& cadence, Pool& pool,
                                                 std::function<void()> function,
                                                 ScheduleCounts* counts) {
  class OneRun final : public Task {
   public:
    OneRun(const std::function<void()>& function, Done done)
        : function_(function), done_(std::move(done)) {}

    absl::Status Run(Slot& /*slot*/) override {
      function_();
      return absl::OkStatus();
    }
    void OnAfter() noexcept override {
      done_(outcome() == Outcome::kSucceeded);
      delete this;
    }

   private:
    const std::function<void()>& function_;  // `done_` keeps its schedule alive.
    Done done_;
  };
  return Add(
      cadence,
      [&pool, function = std::move(function)](Done done) {
        pool.Submit(*new OneRun(function, std::move(done)));
      },
      counts);
}

void Scheduler::Cancel(const Handle& schedule) {
  MutexLock lock(mutex_);
  schedule->cancelled = true;
  if (const auto entry = std::exchange(schedule->entry, std::nullopt)) agenda_.erase(*entry);
}

void Scheduler::Shutdown() {
  Agenda dropped;  // Destroyed after the lock is released.
  MutexLock lock(mutex_);
  shut_down_ = true;
  for (const auto& [time, schedule] : agenda_) schedule->entry.reset();
  dropped.swap(agenda_);
}

void Scheduler::Plan(const Handle& schedule, TimePoint time) {
  if (time == kNever || shut_down_ || schedule->cancelled) return;
  schedule->entry = agenda_.emplace(time, schedule);
  alarm_.FireBy(time);
}

Scheduler::Handle Scheduler::TakeDue(TimePoint now) {
  MutexLock lock(mutex_);
  while (!agenda_.empty() && agenda_.begin()->first <= now) {
    const auto [due, schedule] = *agenda_.begin();
    agenda_.erase(agenda_.begin());
    schedule->entry.reset();
    if (const Duration every = schedule->cadence.every; every != kForever) {
      const int64_t missed = (now - due) / every;
      schedule->counts.skipped_ticks += missed + (schedule->running ? 1 : 0);
      Plan(schedule, After(due, (missed + 1) * every));
    }
    if (std::exchange(schedule->running, true)) continue;
    ++under_way_;
    ++schedule->counts.runs;
    return schedule;
  }
  if (!agenda_.empty()) alarm_.FireBy(agenda_.begin()->first);
  return nullptr;
}

void Scheduler::StartDue() {
  const TimePoint now = clock_.Now();
  while (const Handle schedule = TakeDue(now)) {
    const ContextScope scope(schedule->context);
    schedule->start([this, schedule](bool succeeded) { OnDone(schedule, succeeded); });
  }
}

void Scheduler::OnDone(const Handle& schedule, bool succeeded) {
  MutexLock lock(mutex_);
  if (!succeeded) ++schedule->counts.failures;
  schedule->running = false;
  Plan(schedule, After(clock_.Now(), schedule->cadence.pause_between));
  --under_way_;
  run_ended_.notify_all();
}

}  // namespace sluice
