#include "server/api/stream_codec.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include "absl/strings/str_cat.h"
#include "server/api/envelope.h"
#include "server/api/job_fields.h"
#include "server/base/status_macros.h"
#include "server/base/units.h"

namespace sluice {
namespace {

using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

constexpr uint32_t Tag(int field, WireFormatLite::WireType type) { return field << 3 | type; }
constexpr uint32_t kJobTag =
    Tag(v1::RunStreamRequest::kJobsFieldNumber, WireFormatLite::WIRETYPE_LENGTH_DELIMITED);
constexpr uint32_t kWaitTag =
    Tag(v1::RunStreamRequest::kWaitForRoomFieldNumber, WireFormatLite::WIRETYPE_VARINT);
constexpr uint32_t kResultTag =
    Tag(v1::RunStreamResponse::kResultsFieldNumber, WireFormatLite::WIRETYPE_LENGTH_DELIMITED);

CodedInputStream Open(absl::string_view bytes) {
  return CodedInputStream(reinterpret_cast<const uint8_t*>(bytes.data()),
                          static_cast<int>(bytes.size()));
}

absl::Status Malformed() {
  return absl::InvalidArgumentError("a message is not a valid RunStreamRequest");
}

absl::Status ReadJob(CodedInputStream& input, absl::string_view request, v1::StreamJob& job) {
  int size = 0;
  if (!input.ReadVarintSizeAsInt(&size)) return Malformed();
  const absl::string_view bytes = request.substr(input.CurrentPosition(), size);
  if (!input.Skip(size)) return Malformed();
  if (bytes.size() > kMaxJobFieldBytes) {
    CodedInputStream fields = Open(bytes);
    SLUICE_RETURN_IF_ERROR(
        CheckEnvelope(fields, v1::StreamJob::kPayloadFieldNumber, kMaxJobFieldBytes));
  }
  return job.ParseFromArray(bytes.data(), size) ? absl::OkStatus() : Malformed();
}

}  // namespace

absl::Status StreamCodec::Read(absl::string_view request, bool& wait_for_room,
                               absl::FunctionRef<void(v1::StreamJob&)> take) {
  CodedInputStream input = Open(request);
  size_t jobs = 0;
  for (bool valid = true; valid;) {
    const uint32_t tag = input.ReadTag();
    if (tag == 0) return input.ConsumedEntireMessage() ? absl::OkStatus() : Malformed();
    if (tag == kWaitTag) {
      valid =
          WireFormatLite::ReadPrimitive<bool, WireFormatLite::TYPE_BOOL>(&input, &wait_for_room);
    } else if (tag != kJobTag) {
      valid = WireFormatLite::SkipField(&input, tag);
    } else if (++jobs <= kMaxJobsPerMessage) {
      SLUICE_RETURN_IF_ERROR(ReadJob(input, request, job_));
      take(job_);
    } else {
      return absl::InvalidArgumentError(
          absl::StrCat("a message holds more than the limit of ", kMaxJobsPerMessage, " jobs"));
    }
  }
  return Malformed();
}

void StreamCodec::Write(uint64_t tag, Job& job, std::string& response) {
  result_.set_tag(tag);
  GiveResult(job, result_);
  if (const Error* error = job.error.get()) {
    result_.set_code(static_cast<int>(error->code));
    result_.set_message(error->message);
    result_.set_reason(error->reason);
    if (error->retry_after) ToProto(*error->retry_after, result_.mutable_retry_after());
  }
  const auto size = static_cast<uint32_t>(result_.ByteSizeLong());
  const size_t start = response.size();
  response.resize(start + 1 + CodedOutputStream::VarintSize32(size) + size);
  auto* out = reinterpret_cast<uint8_t*>(response.data() + start);
  out = CodedOutputStream::WriteTagToArray(kResultTag, out);
  out = CodedOutputStream::WriteVarint32ToArray(size, out);
  std::ignore = result_.SerializeWithCachedSizesToArray(out);
  job.result = std::move(*result_.mutable_result());  // To be freed with the job.
  result_.Clear();
}

}  // namespace sluice
