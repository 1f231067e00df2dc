#include "pools/outcome.h"

#include "absl/strings/str_cat.h"

namespace sluice {
namespace {

std::string Cause(const Rejection& rejection) {
  switch (rejection.reason) {
    case RejectReason::kQueueFull:
      return absl::StrCat("is full: queue_size is ", rejection.queue_size);
    case RejectReason::kQueueBytes:
      return absl::StrCat("is full: queue_bytes is ", rejection.queue_bytes, " and ",
                          rejection.queued_bytes, " are in use");
    case RejectReason::kShutdown:
      return "is shutting down";
  }
  return "";
}

}  // namespace

std::string Rejection::Describe() const {
  return absl::StrCat("pool '", pool, "' ", Cause(*this), " (queue depth ", queue_depth,
                      ", running ", running,
                      concurrency > 0 ? absl::StrCat(" of ", concurrency) : "", ")");
}

absl::Status Rejection::ToStatus() const {
  return reason == RejectReason::kShutdown ? absl::UnavailableError(Describe())
                                           : absl::ResourceExhaustedError(Describe());
}

}  // namespace sluice
