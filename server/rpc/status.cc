#include "server/rpc/status.h"

#include "absl/strings/str_cat.h"
#include "server/base/text.h"
#include "server/base/units.h"
#include "server/job/limits.h"
#include "sluice/wire/v1/status.pb.h"

namespace sluice {
namespace {

constexpr size_t kLongestMessage = kMaxErrorBytes + 100;

void AddDetail(const char* type, const google::protobuf::Message& detail,
               wire::v1::Status& status) {
  google::protobuf::Any& any = *status.add_details();
  any.set_type_url(absl::StrCat("type.googleapis.com/google.rpc.", type));
  any.set_value(detail.SerializeAsString());
}

}  // namespace

grpc::Status ToGrpcStatus(const Error& error, grpc::ServerContext& context) {
  if (error.message.size() > kLongestMessage) {  // A list of a file's problems, say.
    Error cut = error;
    cut.message = CleanText(CleanText(error.message, kMaxErrorBytes), kMaxErrorBytes);
    return ToGrpcStatus(cut, context);
  }
  wire::v1::Status status;
  status.set_code(static_cast<int>(error.code));
  status.set_message(error.message);

  wire::v1::ErrorInfo info;
  info.set_reason(error.reason);
  info.set_domain("sluice");
  if (!error.pool.empty()) (*info.mutable_metadata())["pool"] = error.pool;
  if (error.final) (*info.mutable_metadata())["final"] = "true";
  AddDetail("ErrorInfo", info, status);

  if (error.retry_after) {
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(*error.retry_after);
    wire::v1::RetryInfo retry;
    ToProto(wait, retry.mutable_retry_delay());
    AddDetail("RetryInfo", retry, status);
    context.AddTrailingMetadata("grpc-retry-pushback-ms", absl::StrCat(wait.count()));
  }
  return {static_cast<grpc::StatusCode>(error.code), error.message, status.SerializeAsString()};
}

}  // namespace sluice
