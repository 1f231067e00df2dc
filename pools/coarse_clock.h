#pragma once

#include <atomic>

#include "pools/clock.h"
#include "pools/timers.h"

namespace sluice {

// A clock that costs one load to read, and is up to `interval` behind. It suits timestamps and
// ages, and never a deadline.
//
// The first reader takes a fresh reading and sets a timer that throws it away, so a clock that
// nobody reads wakes no thread. An interval of 0 makes every reading exact.
class CoarseClock final : public Clock {
 public:
  explicit CoarseClock(Timers& timers, Duration interval = std::chrono::milliseconds(200))
      : exact_(timers.clock()),
        interval_(interval),
        expiry_(timers, [this] { reading_ = kNever; }) {}

  TimePoint Now() const override {
    TimePoint reading = reading_.load(std::memory_order_relaxed);
    if (reading != kNever) return reading;
    const TimePoint now = exact_.Now();
    if (interval_ <= Duration::zero()) return now;
    if (!reading_.compare_exchange_strong(reading, now)) return reading;
    expiry_.FireBy(After(now, interval_));
    return now;
  }

 private:
  const Clock& exact_;
  const Duration interval_;
  mutable std::atomic<TimePoint> reading_{kNever};
  mutable Timer expiry_;
};

}  // namespace sluice
