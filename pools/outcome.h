#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "pools/clock.h"

namespace sluice {

// How a task ended. Each submitted task gets exactly one.
enum class Outcome : uint8_t {
  kSucceeded,
  kFailed,
  kCancelled,
  kTimedOut,
  kAborted,   // Still running when the pool was aborted.
  kReturned,  // Taken back by its submitter, to be run later or elsewhere.
  kRejected,  // Turned away unstarted, at the door or from the queue.
};
inline constexpr auto kOutcomeNames = std::to_array<absl::string_view>(
    {"succeeded", "failed", "cancelled", "timed_out", "aborted", "returned", "rejected"});

enum class RejectReason : uint8_t {
  kQueueFull,
  kQueueBytes,
  kShutdown,
  kQueueWait,    // It waited for `max_queue_wait`.
  kTooLate,      // It could not have finished before its deadline.
  kEvicted,      // It gave its place to a shorter lane.
  kCallerShare,  // Its lane holds as many tasks that cannot be evicted as one lane may.
};
inline constexpr auto kRejectReasonNames = std::to_array<absl::string_view>(
    {"queue_full", "queue_bytes", "shutdown", "queue_wait", "too_late", "evicted", "caller_share"});

constexpr size_t Index(auto enumerator) { return static_cast<size_t>(enumerator); }

// Why a pool turned a task away, and the state of the pool at that moment.
struct Rejection {
  RejectReason reason = RejectReason::kQueueFull;
  absl::string_view pool;
  int running = 0;
  int concurrency = 0;
  bool paused = false;
  int64_t queue_depth = 0;
  int64_t queue_size = 0;
  int64_t waiting_for_room = 0;
  int64_t queued_bytes = 0;
  int64_t queue_bytes = 0;
  Duration max_queue_wait = kForever;
  // When the pool should have room again at its recent pace. kForever while the pace is unknown.
  Duration room_in = kForever;

  // One line that names the pool, the limit and the depth.
  std::string Describe() const;
  // UNAVAILABLE for a pool that is shut down, and RESOURCE_EXHAUSTED otherwise.
  absl::Status ToStatus() const;
};

}  // namespace sluice
