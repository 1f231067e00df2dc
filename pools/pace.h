#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include <utility>
#include "pools/clock.h"

namespace sluice {

// How long a pool's recent tasks ran, and what that foretells. It follows the last kWindow or so.
class Pace {
 public:
  // `whole` is false for a task that was stopped early. It would have run longer, so it counts
  // only if it was long already. Otherwise tasks that miss their deadlines would make the pool
  // look faster, and bring in more that miss theirs.
  void Add(Duration run, bool whole) {
    // Never 0, or the means would decay into denormals, which are slow.
    const auto time = static_cast<double>(std::max<int64_t>(1, run.count()));
    if (!whole && (samples_ == 0 || time < mean_)) return;
    if (samples_ < kWindow) weight_ = 1 / static_cast<double>(samples_ + 1);
    mean_ += (time - mean_) * weight_;
    mean_square_ += (time * time - mean_square_) * weight_;
    if (samples_++ % kWindow == 0) shortest_before_ = std::exchange(shortest_, time);
    shortest_ = std::min(shortest_, time);
  }

  // How long `slots` need to finish `tasks`. kForever until a task has ended.
  Duration TimeToFinish(int64_t tasks, int slots) const;
  // How many tasks `slots` finish in `time`. Infinite until a task has ended.
  double TasksWithin(Duration time, int slots) const;

  // A low estimate of the time that a task needs once it starts. 0 while little is known.
  Duration LeastRun() const;
  // A low estimate of the wait behind `ahead` tasks for one of `slots` busy slots, if the task
  // that holds that slot has run for `age`. The more run times vary, the lower it is.
  Duration LeastWait(int64_t ahead, int slots, Duration age) const;

 private:
  static constexpr int64_t kWindow = 64;

  // Times are in nanoseconds.
  int64_t samples_ = 0;
  double weight_ = 1;
  double mean_ = 0;
  double mean_square_ = 0;
  double shortest_ = std::numeric_limits<double>::infinity();
  double shortest_before_ = shortest_;  // In the window before this one.
};

}  // namespace sluice
