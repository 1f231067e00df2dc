// The readers of callers' bytes and text agree with Protobuf, and with their own writers.

#include <cstdlib>

#include "absl/strings/ascii.h"
#include "server/api/envelope.h"
#include "server/api/stream_codec.h"
#include "server/backlog/job_id.h"
#include "server/base/text.h"
#include "server/config/address.h"
#include "server/config/json.h"
#include "server/http/json_payload.h"

namespace sluice {
namespace {

void Require(bool condition) {
  if (!condition) std::abort();
}

void ReadAsMessages(const std::string& bytes) {
  std::vector<std::string> payloads;
  bool waits = false;
  const absl::Status read = StreamCodec().Read(
      bytes, waits, [&](v1::StreamJob& job) { payloads.push_back(job.payload()); });
  v1::RunStreamRequest request;
  if (request.ParseFromString(bytes) && read.ok()) {
    Require(waits == request.wait_for_room() && std::ssize(payloads) == request.jobs_size());
    for (int i = 0; i < request.jobs_size(); ++i) Require(payloads[i] == request.jobs(i).payload());
  }
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  google::protobuf::io::CodedInputStream batch(data, static_cast<int>(bytes.size()));
  CheckEnvelope(batch, Method{.is_batch = true}).IgnoreError();

  constexpr size_t kLimit = 16;
  google::protobuf::io::CodedInputStream fields(data, static_cast<int>(bytes.size()));
  if (v1::RunRequest run; CheckEnvelope(fields, v1::RunRequest::kPayloadFieldNumber, kLimit).ok() &&
                          run.ParseFromString(bytes)) {
    Require(run.category().size() + run.key().size() <= kLimit);
  }
}

void ReadAsJson(const std::string& bytes) {
  const auto parse = [](const std::string& json, v1::RunRequest& request) {
    const auto wire = WireFromJson(*v1::RunRequest::descriptor(), json);
    return wire.ok() && request.ParseFromString(*wire);
  };
  std::string rest = bytes;
  LiftPayloads(rest, /*is_batch=*/true).IgnoreError();
  const auto payloads = LiftPayloads(rest = bytes, /*is_batch=*/false);
  v1::RunRequest whole;
  v1::RunRequest lifted;
  if (!payloads.ok() || payloads->by_job.empty() || !parse(bytes, whole)) return;
  Require(parse(rest, lifted) && lifted.key() == whole.key() &&
          lifted.category() == whole.category());
  Require(rest.find("payload") != rest.rfind("payload") ||
          whole.payload() == payloads->by_job.begin()->second);
}

void ReadAsText(const std::string& bytes) {
  for (const std::string& clean :
       {CleanText(bytes), CleanText(bytes, 9), CleanTail(bytes, 9), Quote(bytes)}) {
    Require(IsUtf8(clean) && std::none_of(clean.begin(), clean.end(), absl::ascii_iscntrl));
  }
  if (const auto time = ParseDuration(bytes); time.ok())
    Require(ParseDuration(FormatDuration(*time)) == time);
  if (const auto size = ParseBytes(bytes); size.ok()) Require(*size >= 0);
  if (const auto address = Address::Parse(bytes); address.ok())
    Require(Address::Parse(address->ToString()) == address);
  Require(SeqOf(bytes).value_or(0) >= 0);
  if (Headers headers, again; UnpackHeaders(bytes, headers).ok()) {
    Require(UnpackHeaders(PackHeaders(headers), again).ok() && again == headers);
  }
}

}  // namespace
}  // namespace sluice

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string bytes(data, data + size);
  sluice::ReadAsMessages(bytes);
  sluice::ReadAsJson(bytes);
  sluice::ReadAsText(bytes);
  return 0;
}
