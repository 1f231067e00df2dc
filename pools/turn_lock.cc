#include "pools/turn_lock.h"

#include <algorithm>
#include <thread>

#include "pools/clock.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr int kCrowdedCollisions = 4;
constexpr Duration kCrowdedWindow = 4us;
constexpr Duration kLongestSpin = 10us;  // About the time to admit a batch of some hundreds.
constexpr Duration kShortestNap = 20us;  // The kernel's timer slack adds 50 us.
constexpr Duration kLongestNap = 1ms;

// Counts a collision of this thread's, and says whether it has had too many of late.
bool Crowded(TimePoint now) {
  thread_local TimePoint window_end;
  thread_local int collisions = 0;
  if (now > window_end) {
    window_end = now + kCrowdedWindow;
    collisions = 0;
  }
  return ++collisions >= kCrowdedCollisions;
}

}  // namespace

void TurnLock::Contend() {
  const auto now = std::chrono::steady_clock::now;
  if (Crowded(now())) std::this_thread::sleep_for(kShortestNap);
  for (Duration nap = kShortestNap;; nap = std::min(2 * nap, kLongestNap)) {
    for (const TimePoint end = now() + kLongestSpin; now() < end;) {
      if (!held_.load(std::memory_order_relaxed) &&
          !held_.exchange(true, std::memory_order_acquire)) {
        return;
      }
    }
    std::this_thread::sleep_for(nap);
  }
}

}  // namespace sluice
