#include "pools/pace.h"

#include <cmath>
#include <limits>

namespace sluice {
namespace {

constexpr int64_t kFewestToForetell = 3;
constexpr double kDeviationsOfDoubt = 2;

Duration Nanoseconds(double count) { return Duration(std::llround(std::clamp(count, 0.0, 1e18))); }

}  // namespace

Duration Pace::TimeToFinish(int64_t tasks, int slots) const {
  if (samples_ == 0 || slots == 0) return kForever;
  return Nanoseconds(mean_ * static_cast<double>(tasks) / slots);
}

double Pace::TasksWithin(Duration time, int slots) const {
  if (samples_ == 0) return std::numeric_limits<double>::infinity();
  return std::round(static_cast<double>(time.count()) * slots / mean_);
}

Duration Pace::LeastRun() const {
  if (samples_ < kFewestToForetell) return Duration::zero();
  auto runs = latest_;
  const int64_t count = std::min<int64_t>(samples_, std::ssize(runs));
  std::nth_element(runs.begin(), runs.begin() + count / 4, runs.begin() + count);
  return Nanoseconds(runs[count / 4]);
}

Duration Pace::LeastWait(int64_t ahead, int slots, Duration age) const {
  if (samples_ < kFewestToForetell) return Duration::zero();
  const int64_t rounds = ahead / slots + 1;
  const double likely =
      static_cast<double>(rounds) * mean_ - std::min(mean_, static_cast<double>(age.count()));
  const double variance = std::max(0.0, mean_square_ - mean_ * mean_);
  const double spread = std::sqrt(variance * static_cast<double>(rounds) / slots);
  return Nanoseconds(likely - kDeviationsOfDoubt * spread);
}

}  // namespace sluice
