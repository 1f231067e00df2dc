#include "server/api/envelope.h"

#include <google/protobuf/wire_format_lite.h>

#include <optional>

#include "absl/strings/str_cat.h"
#include "server/base/units.h"
#include "server/job/limits.h"
#include "sluice/v1/jobs.pb.h"

namespace sluice {
namespace {

using google::protobuf::internal::WireFormatLite;

uint32_t BytesTag(int field) {
  return WireFormatLite::MakeTag(field, WireFormatLite::WIRETYPE_LENGTH_DELIMITED);
}

// The size of the last payload, which is the one that a parser keeps. None if the rest passes
// `limit`.
std::optional<int> SkipEnvelope(google::protobuf::io::CodedInputStream& request, int payload_field,
                                size_t limit) {
  const int first = request.CurrentPosition();
  int payload = 0;
  while (static_cast<size_t>(request.CurrentPosition() - first - payload) <= limit) {
    const int start = request.CurrentPosition();
    const uint32_t tag = request.ReadTag();
    if (tag == 0 || !WireFormatLite::SkipField(&request, tag)) return payload;
    if (tag == BytesTag(payload_field)) payload = request.CurrentPosition() - start;
  }
  return std::nullopt;
}

absl::Status EnvelopeTooLarge(size_t limit, bool has_payload) {
  return absl::InvalidArgumentError(absl::StrCat(
      "the request holds more than the limit of ", FormatBytes(static_cast<int64_t>(limit)),
      has_payload ? " beside its payload; shorten its category, key or headers" : ""));
}

}  // namespace

absl::Status CheckEnvelope(google::protobuf::io::CodedInputStream& request, int payload_field,
                           size_t limit) {
  return SkipEnvelope(request, payload_field, limit) ? absl::OkStatus()
                                                     : EnvelopeTooLarge(limit, payload_field != 0);
}

absl::Status BatchTooLong() {
  return absl::InvalidArgumentError(
      absl::StrCat("the batch holds more than the limit of ", kMaxJobsPerBatch, " jobs, or of ",
                   FormatBytes(kMaxBatchFieldBytes), " beside their payloads"));
}

static absl::Status CheckBatchEnvelope(google::protobuf::io::CodedInputStream& request) {
  int payloads = 0;
  for (int jobs = 0;
       jobs <= kMaxJobsPerBatch &&
       static_cast<size_t>(request.CurrentPosition() - payloads) <= kMaxBatchFieldBytes;
       ++jobs) {
    const uint32_t tag = request.ReadTag();
    if (tag == 0) return absl::OkStatus();
    if (tag != BytesTag(v1::SubmitBatchRequest::kJobsFieldNumber)) {
      if (!WireFormatLite::SkipField(&request, tag)) return absl::OkStatus();
      continue;
    }
    const auto limit = request.ReadLengthAndPushLimit();
    const std::optional<int> payload =
        SkipEnvelope(request, v1::SubmitRequest::kPayloadFieldNumber, kMaxJobFieldBytes);
    if (!payload) return EnvelopeTooLarge(kMaxJobFieldBytes, /*has_payload=*/true);
    payloads += *payload;
    request.PopLimit(limit);
  }
  return BatchTooLong();
}

size_t EnvelopeLimit(const Method& method) {
  return method.has_payloads() ? kMaxJobFieldBytes : kMaxOtherRequestBytes;
}

absl::Status CheckEnvelope(google::protobuf::io::CodedInputStream& request, const Method& method) {
  return method.is_batch ? CheckBatchEnvelope(request)
                         : CheckEnvelope(request, method.payload_field, EnvelopeLimit(method));
}

}  // namespace sluice
