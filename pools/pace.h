#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "pools/clock.h"

namespace sluice {

// How long a pool's recent tasks ran, and what that foretells. It follows the last kWindow or so.
class Pace {
 public:
  enum class Ending : uint8_t { kWhole, kPastDeadline, kStopped };

  // A task that was cut short would have run longer. Counting it as it stands would make the pool
  // look faster for each missed deadline, and so bring in more tasks that miss theirs.
  void Add(Duration run, Ending ending) {
    // Never 0, or the means would decay into denormals, which are slow.
    auto time = static_cast<double>(std::max<int64_t>(1, run.count()));
    if (ending == Ending::kWhole) {
      last_whole_ = time;
    } else if (ending == Ending::kPastDeadline) {
      time = std::max(last_whole_, 2 * time);
    } else if (samples_ == 0 || time < mean_) {
      return;
    }
    if (samples_ < kWindow) weight_ = 1 / static_cast<double>(samples_ + 1);
    mean_ += (time - mean_) * weight_;
    mean_square_ += (time * time - mean_square_) * weight_;
    latest_[static_cast<size_t>(samples_++) % latest_.size()] = time;
  }

  // How long `slots` need to finish `tasks`. kForever until a task has ended.
  Duration TimeToFinish(int64_t tasks, int slots) const;
  // How many tasks `slots` finish in `time`. Infinite until a task has ended.
  double TasksWithin(Duration time, int slots) const;

  // The time that three in four of the latest tasks needed at least. 0 while little is known.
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
  double last_whole_ = 0;
  std::array<double, 16> latest_{};
};

}  // namespace sluice
