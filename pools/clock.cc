#include "pools/clock.h"

#include <cstdint>

namespace sluice {
namespace {

class SteadyClock final : public Clock {
 public:
  TimePoint Now() const override {
#ifdef __x86_64__
    // The cycle counter costs less than half of the clock, and tells when the last reading is still
    // good. Tasks that take less than a microsecond would otherwise spend most of it on the clock.
    constexpr uint64_t kFreshCycles = 1000;
    thread_local uint64_t read_at = 0;
    thread_local TimePoint reading;
    const uint64_t cycles = __builtin_ia32_rdtsc();
    if (cycles - read_at < kFreshCycles) return reading;
    read_at = cycles;
    return reading = std::chrono::steady_clock::now();
#else
    return std::chrono::steady_clock::now();
#endif
  }
};

}  // namespace

const Clock& Clock::Steady() {
  static const auto* const clock = new SteadyClock;
  return *clock;
}

}  // namespace sluice
