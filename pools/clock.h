#pragma once

#include <chrono>

namespace sluice {

using Duration = std::chrono::nanoseconds;
using TimePoint = std::chrono::time_point<std::chrono::steady_clock, Duration>;

inline constexpr Duration kForever = Duration::max();
inline constexpr TimePoint kNever = TimePoint::max();

// `start + wait`, saturating at kNever.
constexpr TimePoint After(TimePoint start, Duration wait) {
  return wait >= kNever - start ? kNever : start + wait;
}

constexpr double Seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

// The source of time for pools and timers. Any thread may read it.
class Clock {
 public:
  // The machine's monotonic clock. A reading is never ahead, and less than a microsecond behind.
  static const Clock& Steady();

  virtual ~Clock() = default;
  virtual TimePoint Now() const = 0;
};

}  // namespace sluice
