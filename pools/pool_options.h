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
};
inline constexpr auto kPoolTypeNames =
    std::to_array<absl::string_view>({"fixed", "scaling", "consumer", "direct"});

inline constexpr int kMaxPoolThreads = 32767;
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

  // How many tasks run at once. 0 for a direct pool, which sets no limit.
  int concurrency() const { return type == PoolType::kScaling ? max : core; }

  // INVALID_ARGUMENT, naming the field and its range, for options that no pool can have.
  absl::Status Validate() const;

  bool operator==(const PoolOptions&) const = default;
};

}  // namespace sluice
