#pragma once

#include <algorithm>

#include "pools/snapshot.h"
#include "pools/task.h"

namespace sluice {

// A pool's counters and its recent pace. The pool's lock guards it.
class Ledger {
 public:
  const PoolTotals& totals() const { return totals_; }

  void CountSubmitted(uint64_t tasks = 1) { totals_.submitted += tasks; }
  void CountThreadStartFailure() { ++totals_.thread_start_failures; }
  void CountStarted(const Task& task) { totals_.queue_wait.Add(task.queue_time()); }

  void CountEnded(const Task& task) {
    ++totals_.outcomes[Index(task.outcome_)];
    if (task.outcome_ == Outcome::kRejected) ++totals_.rejections[Index(task.reject_reason_)];
    if (!task.started()) return;
    const Duration run = task.run_time();
    totals_.run.Add(run);
    mean_run_ = mean_run_ == kForever ? run : mean_run_ + (run - mean_run_) / kPaceWindow;
  }

  // How long `concurrency` slots need to finish `tasks` tasks. kForever until a task has ended.
  Duration TimeToFinish(int64_t tasks, int concurrency) const {
    if (mean_run_ == kForever || concurrency == 0) return kForever;
    const double seconds = Seconds(mean_run_) * static_cast<double>(tasks) / concurrency;
    return Duration(static_cast<int64_t>(std::min(seconds, 1e9) * 1e9));
  }

  // Run time so far, given that of the tasks still running. A task's end is read from the clock
  // just before the lock is taken, so the plain sum could fall a little between two snapshots.
  double BusySeconds(double still_running) {
    return busy_seconds_ = std::max(busy_seconds_, totals_.run.sum_seconds + still_running);
  }

 private:
  static constexpr int kPaceWindow = 16;  // Tasks.

  Duration mean_run_ = kForever;
  PoolTotals totals_;
  double busy_seconds_ = 0;
};

}  // namespace sluice
