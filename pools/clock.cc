#include "pools/clock.h"

namespace sluice {
namespace {

class SteadyClock final : public Clock {
 public:
  TimePoint Now() const override { return std::chrono::steady_clock::now(); }
};

}  // namespace

const Clock& Clock::Steady() {
  static const auto* const clock = new SteadyClock;
  return *clock;
}

}  // namespace sluice
