#pragma once

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "pools/clock.h"

namespace sluice {

// What a caller is told when a job or a call does not succeed.
struct Error {
  // For a failure of a handler, what it tells of the job.
  enum class Blame : uint8_t {
    kJob,
    kNotBegun,   // The worker could not start, or the service took no connection.
    kBreakdown,  // The worker died or the function threw, and all of a batch shares that.
  };

  static Error From(const absl::Status& status) {
    return {.code = status.code(),
            .reason = absl::StatusCodeToString(status.code()),
            .message = std::string(status.message())};
  }

  absl::StatusCode code = absl::StatusCode::kUnknown;
  std::string reason;   // For programs, such as QUEUE_FULL.
  std::string message;  // For people. Clean text: see CleanText.
  std::string pool;
  std::optional<Duration> retry_after;
  bool final = false;     // The handler says that trying again will not help.
  size_t cause_size = 0;  // How much of a handler's `message` holds none of a caller's data.
  Blame blame = Blame::kJob;
};

}  // namespace sluice
