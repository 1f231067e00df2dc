#include "server/cli/client.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/client_unary_call.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/sync_stream.h>

#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "server/base/text.h"

namespace sluice::cli {
namespace {

using google::protobuf::Message;
using grpc::internal::RpcMethod;

std::shared_ptr<grpc::Channel> Connect(const ClientOptions& options) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);  // The category's max_payload decides.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  // A server that has vanished must not leave a long job's caller waiting for ever.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  if (!options.tls_name.empty()) arguments.SetSslTargetNameOverride(options.tls_name);
  const auto credentials =
      options.uses_tls() ? grpc::SslCredentials({options.tls_ca, options.tls_key, options.tls_cert})
                         : grpc::InsecureChannelCredentials();
  return grpc::CreateCustomChannel(options.address, credentials, arguments);
}

gpr_timespec FromNow(Duration wait) {
  if (wait == kForever) return gpr_inf_future(GPR_CLOCK_MONOTONIC);
  return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                      gpr_time_from_nanos(wait.count(), GPR_TIMESPAN));
}

void Prepare(grpc::ClientContext& context, const ClientOptions& options, Duration deadline) {
  context.set_deadline(FromNow(deadline));
  if (!options.token.empty()) context.AddMetadata("authorization", "Bearer " + options.token);
}

// A status with no details was made up by gRPC, whose words do not say what to do about it.
absl::Status Explain(const grpc::Status& status, const ClientOptions& options) {
  const auto code = static_cast<absl::StatusCode>(status.error_code());
  // A list of problems keeps its lines.
  const auto clean = [](std::string* out, absl::string_view line) { *out += CleanText(line); };
  const std::string text = absl::StrJoin(absl::StrSplit(status.error_message(), '\n'), "\n", clean);
  if (code == absl::StatusCode::kUnauthenticated && options.token.empty()) {
    return {code, text + "; give --token-file, or set SLUICE_TOKEN"};
  }
  if (status.ok() || !status.error_details().empty()) return {code, text};
  switch (code) {
    case absl::StatusCode::kUnavailable:
      if (absl::StrContains(text, "Connection refused") ||
          absl::StrContains(text, "No such file")) {
        return {code, absl::StrCat("cannot connect to ", options.address,
                                   ": nothing is listening; start 'sluice serve', or set --addr")};
      }
      return {code, absl::StrCat("no connection to ", options.address, ": ", text,
                                 options.uses_tls() ? "; check --tls-ca and --tls-name, and "
                                                      "whether the server wants another --tls-cert"
                                                    : "; if it uses TLS, add --tls or --tls-ca")};
    case absl::StatusCode::kDeadlineExceeded:
      return {code, absl::StrCat("the deadline passed with no answer from ", options.address)};
    case absl::StatusCode::kResourceExhausted:
      if (!absl::StrContains(text, "larger than max")) break;
      return absl::InvalidArgumentError(
          absl::StrCat("the payload is over the limit; raise the category's max_payload: ", text));
    default:
      break;
  }
  return {code, text};
}

class GrpcJobStream final : public JobStream {
 public:
  GrpcJobStream(grpc::Channel& channel, const ClientOptions& options, Duration deadline)
      : options_(options) {
    Prepare(context_, options, deadline);
    stream_.reset(grpc::internal::ClientReaderWriterFactory<Message, Message>::Create(
        &channel, RpcMethod("/sluice.v1.JobService/RunStream", RpcMethod::BIDI_STREAMING),
        &context_));
  }

  bool Write(const v1::RunStreamRequest& request) override { return stream_->Write(request); }
  bool Read(v1::RunStreamResponse& response) override { return stream_->Read(&response); }
  void WritesDone() override { stream_->WritesDone(); }
  void Cancel() override { context_.TryCancel(); }
  absl::Status Finish() override { return Explain(stream_->Finish(), options_); }

 private:
  const ClientOptions& options_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<Message, Message>> stream_;
};

class GrpcRunCalls final : public RunCalls {
 public:
  GrpcRunCalls(std::vector<grpc::GenericStub> stubs, const ClientOptions& options,
               const std::string& request)
      : stubs_(std::move(stubs)), options_(options) {
    grpc::Slice bytes(request);
    request_ = grpc::ByteBuffer(&bytes, 1);
  }

  void Start(TimePoint label, Duration deadline) override {
    auto* call = new Pending{.label = label};
    Prepare(call->context, options_, deadline);
    call->reader = stubs_[started_++ % stubs_.size()].PrepareUnaryCall(&call->context, method_,
                                                                       request_, &queue_);
    call->reader->StartCall();
    call->reader->Finish(&call->response, &call->status, call);
  }

  std::optional<Ended> Next(TimePoint until) override {
    void* tag = nullptr;
    bool ok = false;
    const Duration wait = until == kNever ? kForever : until - Clock::Steady().Now();
    if (queue_.AsyncNext(&tag, &ok, FromNow(wait)) != grpc::CompletionQueue::GOT_EVENT) return {};
    const std::unique_ptr<Pending> call(static_cast<Pending*>(tag));
    return Ended{call->label, Explain(call->status, options_)};
  }

 private:
  struct Pending {
    TimePoint label;
    grpc::ClientContext context;
    grpc::ByteBuffer response;
    grpc::Status status;
    std::unique_ptr<grpc::GenericClientAsyncResponseReader> reader;
  };

  const std::string method_ = "/sluice.v1.JobService/Run";
  std::vector<grpc::GenericStub> stubs_;
  const ClientOptions& options_;
  grpc::ByteBuffer request_;
  grpc::CompletionQueue queue_;
  size_t started_ = 0;
};

}  // namespace

Client::Client(const ClientOptions& options) : options_(options), channel_(Connect(options)) {}

absl::Status Client::Call(const std::string& method, const Message& request, Message& response,
                          Duration deadline) {
  grpc::ClientContext context;
  Prepare(context, options_, deadline);
  const std::string path = "/" + method;
  return Explain(grpc::internal::BlockingUnaryCall<Message, Message>(
                     channel_.get(), RpcMethod(path.c_str(), RpcMethod::NORMAL_RPC), &context,
                     request, &response),
                 options_);
}

absl::Status Client::Watch(const std::string& method, const Message& request, Message& response,
                           Duration deadline, absl::FunctionRef<void()> take) {
  grpc::ClientContext context;
  Prepare(context, options_, deadline);
  const std::string path = "/" + method;
  const std::unique_ptr<grpc::ClientReader<Message>> replies(
      grpc::internal::ClientReaderFactory<Message>::Create(
          channel_.get(), RpcMethod(path.c_str(), RpcMethod::SERVER_STREAMING), &context, request));
  while (replies->Read(&response)) take();
  return Explain(replies->Finish(), options_);
}

std::unique_ptr<JobStream> Client::OpenStream(Duration deadline) {
  return std::make_unique<GrpcJobStream>(*channel_, options_, deadline);
}

std::unique_ptr<RunCalls> Client::OpenRunCalls(const v1::RunRequest& request, int more) {
  std::vector<grpc::GenericStub> stubs = {grpc::GenericStub(channel_)};
  for (int i = 0; i < more; ++i) stubs.emplace_back(Connect(options_));
  return std::make_unique<GrpcRunCalls>(std::move(stubs), options_, request.SerializeAsString());
}

}  // namespace sluice::cli
