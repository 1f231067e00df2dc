#include "pools/pool_options.h"

#include "absl/strings/str_cat.h"

namespace sluice {
namespace {

absl::Status OutOfRange(absl::string_view field, int64_t value, int low, absl::string_view high) {
  return absl::InvalidArgumentError(
      absl::StrCat(field, " must be between ", low, " and ", high, ", not ", value));
}

absl::Status ValidateThreads(const PoolOptions& options) {
  const bool fixed = options.is_fixed();
  if (options.max < 1 || options.max > kMaxPoolThreads) {
    return OutOfRange(fixed ? "size" : "max", options.max, 1, absl::StrCat(kMaxPoolThreads));
  }
  if (fixed && options.core != options.max) {
    return absl::InvalidArgumentError("a fixed pool has one size, so core and max must be equal");
  }
  const int least = options.type == PoolType::kScaling ? 0 : 1;
  if (options.core < least || options.core > options.max) {
    return OutOfRange("core", options.core, least, absl::StrCat("max (", options.max, ")"));
  }
  return absl::OkStatus();
}

absl::Status ValidateAutomaticQueue(const PoolOptions& options) {
  if (options.queue_size < 0) return absl::InvalidArgumentError("max_queue_size must be 0 or more");
  if (options.min_queue_size < 0 || options.min_queue_size > options.queue_size) {
    return OutOfRange("min_queue_size", options.min_queue_size, 0,
                      absl::StrCat("max_queue_size (", options.queue_size, ")"));
  }
  if (options.target_response_time <= Duration::zero()) {
    return absl::InvalidArgumentError("target_response_time must be more than 0");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status PoolOptions::Validate() const {
  if (type == PoolType::kDirect) {
    return *this == Direct() ? absl::OkStatus()
                             : absl::InvalidArgumentError("a direct pool has no settings");
  }
  if (absl::Status status = ValidateThreads(*this); !status.ok()) return status;
  if (type == PoolType::kFixedAutoQueueSize) {
    if (absl::Status status = ValidateAutomaticQueue(*this); !status.ok()) return status;
  }
  if (nice < 0 || nice > kMaxNice) return OutOfRange("nice", nice, 0, absl::StrCat(kMaxNice));
  if (max_queue_wait <= Duration::zero()) {
    return absl::InvalidArgumentError("max_queue_wait must be more than 0");
  }
  if (keep_alive < Duration::zero()) {
    return absl::InvalidArgumentError("keep_alive must not be negative");
  }
  if (queue_size < kNoCountLimit) {
    return absl::InvalidArgumentError(
        absl::StrCat("queue_size must be 0 or more, or -1 for no count, not ", queue_size));
  }
  if (queue_bytes < 1) return absl::InvalidArgumentError("queue_bytes must be more than 0");
  return absl::OkStatus();
}

}  // namespace sluice
