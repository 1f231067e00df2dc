#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>

#include "pools/clock.h"
#include "pools/outcome.h"
#include "pools/pool_options.h"
#include "pools/task.h"

namespace sluice {

struct Histogram {
  // The inclusive upper bound of each bucket but the last, which has none.
  static constexpr auto kBounds = [] {
    using namespace std::chrono_literals;
    return std::to_array<Duration>({100us, 250us, 500us, 1ms,   2500us, 5ms,  10ms,
                                    25ms,  50ms,  100ms, 250ms, 500ms,  1s,   2500ms,
                                    5s,    10s,   30s,   1min,  5min,   15min});
  }();

  void Add(Duration value) {
    size_t bucket = 0;
    while (bucket < kBounds.size() && value > kBounds[bucket]) ++bucket;
    ++counts[bucket];
    const double seconds = Seconds(value);
    sum_seconds += seconds;
    sum_squares += seconds * seconds;
  }

  uint64_t count() const { return std::accumulate(counts.begin(), counts.end(), uint64_t{0}); }

  // Seconds in a double, because a deep queue would overflow 64 bits of nanoseconds in days.
  double sum_seconds = 0;
  double sum_squares = 0;
  std::array<uint64_t, kBounds.size() + 1> counts{};
};

// What a pool has done since it was made. Nothing here ever falls.
struct PoolTotals {
  uint64_t ended(Outcome outcome) const { return outcomes[Index(outcome)]; }
  uint64_t rejected() const { return ended(Outcome::kRejected); }
  uint64_t finished() const {
    return std::accumulate(outcomes.begin(), outcomes.end(), uint64_t{0}) - rejected();
  }

  uint64_t submitted = 0;
  std::array<uint64_t, kOutcomeNames.size()> outcomes{};
  std::array<uint64_t, kRejectReasonNames.size()> rejections{};
  uint64_t thread_start_failures = 0;
  Histogram queue_wait;  // Of tasks that started.
  Histogram run;

  // Of those runs, the ones that a cancel or a deadline cut short, and so hide how long a task
  // takes.
  uint64_t cut_runs = 0;
  double cut_seconds = 0;
  double cut_squares = 0;
};

// A pool at one instant, so that always
//
//   submitted = rejected + finished + queue_depth + running
struct PoolSnapshot {
  std::string name;
  PoolOptions options;
  PoolTotals totals;

  double busy_seconds = 0;  // Time that slots have been in use, by running tasks too.
  double cpu_seconds = 0;

  int64_t queue_depth = 0;
  int64_t queue_size = 0;        // The limit now, which an automatic queue moves. Or kNoCountLimit.
  int64_t waiting_for_room = 0;  // Outside the queue, and not yet counted as submitted.
  int64_t queued_bytes = 0;
  int running = 0;  // Tasks that have a slot. Those of a batch share one.
  int threads = 0;
  int active_threads = 0;
  int largest_threads = 0;
  Duration oldest_queued{};
  Duration oldest_running{};
};

struct TaskSnapshot {
  enum class State : uint8_t { kWaitingForRoom, kQueued, kRunning, kStopping };

  uint64_t id = 0;
  TaskLabel label;
  State state = State::kQueued;
  Priority priority = Priority::kNormal;
  Duration age{};       // Since it was submitted.
  Duration run_time{};  // 0 until it starts.
};

struct ThreadSnapshot {
  int number = 0;  // From 1. A new thread may take the number of one that has left.
  int system_id = 0;
  std::optional<TaskSnapshot> task;
};

}  // namespace sluice
