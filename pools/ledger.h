#pragma once

#include <algorithm>

#include "pools/pace.h"
#include "pools/snapshot.h"
#include "pools/task.h"

namespace sluice {

// A pool's counters and its recent pace. The pool's lock guards it.
class Ledger {
 public:
  const PoolTotals& totals() const { return totals_; }
  const Pace& pace() const { return pace_; }

  void CountSubmitted(uint64_t tasks = 1) { totals_.submitted += tasks; }
  void CountThreadStartFailure() { ++totals_.thread_start_failures; }
  void CountStarted(const Task& task) {
    totals_.queue_wait.Add(task.queue_time());
    last_start_ = task.started_;
  }

  void CountEnded(const Task& task) {
    ++totals_.outcomes[Index(task.outcome_)];
    if (task.outcome_ == Outcome::kRejected) ++totals_.rejections[Index(task.reject_reason_)];
    if (!task.started()) return;
    const Duration run = task.run_time();
    totals_.run.Add(run);
    const double seconds = Seconds(run);

    const Pace::Ending ending = EndingOf(task, run);
    if (ending != Pace::Ending::kWhole) {
      ++totals_.cut_runs;
      totals_.cut_seconds += seconds;
      totals_.cut_squares += seconds * seconds;
    }
    if (task.stands_for_ == 0) return;
    ended_seconds_ += seconds;
    pace_.Add(task.stands_for_ == 1 ? run : run / task.stands_for_, ending);
  }

  // As Pace::TimeToFinish. A pool that has started nothing for longer than that has slowed down,
  // and may well take as long again.
  Duration TimeToFinish(int64_t tasks, int slots, TimePoint now) const {
    return std::max(pace_.TimeToFinish(tasks, slots), now - last_start_);
  }

  // Run time so far, given that of the tasks still running. A task's end is read from the clock
  // just before the lock is taken, so the plain sum could fall a little between two snapshots.
  double BusySeconds(double still_running) {
    return busy_seconds_ = std::max(busy_seconds_, ended_seconds_ + still_running);
  }

 private:
  static Pace::Ending EndingOf(const Task& task, Duration run) {
    if (task.outcome_ <= Outcome::kFailed || run >= task.terms.timeout) return Pace::Ending::kWhole;
    return task.outcome_ == Outcome::kTimedOut ? Pace::Ending::kPastDeadline
                                               : Pace::Ending::kStopped;
  }

  Pace pace_;
  TimePoint last_start_;
  PoolTotals totals_;
  double ended_seconds_ = 0;
  double busy_seconds_ = 0;
};

}  // namespace sluice
