#include "pools/outcome.h"

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"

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
    case RejectReason::kQueueWait:
      return absl::StrCat("had no slot within its max_queue_wait of ",
                          absl::FormatDuration(absl::FromChrono(rejection.max_queue_wait)));
    case RejectReason::kTooLate:
      return "cannot finish this before its deadline at the present pace, and has refuse_late";
    case RejectReason::kEvicted:
      return "is full and fair: this caller had the longest line, so its place went to another";
    case RejectReason::kCallerShare:
      return "is fair, and this caller has its whole share of keyed, forced or waiting work";
  }
  return "";
}

}  // namespace

std::string Rejection::Describe() const {
  std::string text = absl::StrCat("pool '", pool, "' ", Cause(*this), " (queue depth ", queue_depth,
                                  ", running ", running);
  if (concurrency > 0) absl::StrAppend(&text, " of ", concurrency);
  if (waiting_for_room > 0) absl::StrAppend(&text, ", ", waiting_for_room, " waiting for room");
  if (paused) return text + "); it is paused";
  const bool full = reason == RejectReason::kQueueFull || reason == RejectReason::kQueueBytes;
  return text + (full && running < concurrency ? "); a slot is free, but the key is in use" : ")");
}

absl::Status Rejection::ToStatus() const {
  return reason == RejectReason::kShutdown ? absl::UnavailableError(Describe())
                                           : absl::ResourceExhaustedError(Describe());
}

}  // namespace sluice
