#pragma once

#include <array>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "pools/clock.h"

namespace sluice {

enum class PoolType : uint8_t {
  kFixed,     // Runs `core` tasks at once. `max` equals `core`.
  kScaling,   // Grows to `max` before it queues. Idle threads above `core` retire.
  kConsumer,  // Runs `core` tasks at once. `max` is the ceiling for resizing.
  kDirect,    // Runs each task on the thread that submits it. It has no threads and no queue.
  kFixedAutoQueueSize,  // As kFixed, with a queue that is as long as its pace allows.
};
inline constexpr auto kPoolTypeNames = std::to_array<absl::string_view>(
    {"fixed", "scaling", "consumer", "direct", "fixed_auto_queue_size"});

inline constexpr int kMaxPoolThreads = 32767;
inline constexpr int kMaxNice = 19;
inline constexpr int64_t kNoCountLimit = -1;

struct PoolOptions {
  static PoolOptions Fixed(int size) { return {.core = size, .max = size}; }
  static PoolOptions Scaling(int core, int max) {
    return {.type = PoolType::kScaling, .core = core, .max = max};
  }
  static PoolOptions Consumer(int core, int max) {
    return {.type = PoolType::kConsumer, .core = core, .max = max};
  }
  static PoolOptions Direct() {
    return {.type = PoolType::kDirect, .core = 0, .max = 0, .queue_size = 0, .queue_bytes = 0};
  }

  PoolType type = PoolType::kFixed;
  int core = 1;
  int max = 1;
  Duration keep_alive = std::chrono::seconds(30);
  int64_t queue_size = 1000;  // Or kNoCountLimit.
  int64_t queue_bytes = int64_t{256} << 20;
  // With kFixedAutoQueueSize, the queue holds what the pool can finish within this time, from
  // `min_queue_size` up to `queue_size`.
  Duration target_response_time = std::chrono::seconds(1);
  int64_t min_queue_size = 0;
  // A task that has waited this long is refused.
  Duration max_queue_wait = kForever;
  // Lanes take turns, and in a full queue the longest gives way. See Shares.
  bool fair = false;
  // Refuses a task that would have to wait, and clearly cannot finish before its deadline.
  bool refuse_late = false;
  // Added to the process's own nice value, for the pool's threads and what they start.
  int nice = 0;
  // Starts no task. The queue still fills, and running tasks finish.
  bool paused = false;

  bool is_fixed() const {
    return type == PoolType::kFixed || type == PoolType::kFixedAutoQueueSize;
  }
  // How many tasks run at once. 0 for a direct pool, which sets no limit.
  int concurrency() const { return type == PoolType::kScaling ? max : core; }

  // INVALID_ARGUMENT, naming the field and its range, for options that no pool can have.
  absl::Status Validate() const;

  bool operator==(const PoolOptions&) const = default;
};

}  // namespace sluice
