#include "server/rpc/grpc_upstream.h"

#include <grpcpp/create_channel.h>

#include "server/base/text.h"
#include "server/rpc/loop.h"
#include "server/rpc/make_upstream.h"

namespace sluice {
namespace {

// gRPC's own backoff grows to two minutes, and calls would fail for that long after a restart.
constexpr int kFirstReconnectMs = 100;
constexpr int kLongestReconnectMs = 1000;
constexpr int kMostMetadataBytes = 1 << 20;  // The caller's own limit is the one to apply.

std::shared_ptr<grpc::Channel> Connect(const GrpcConfig& config, int64_t max_payload) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(
      static_cast<int>(max_payload + kPayloadHeadroom + kEnvelopeBytes));
  arguments.SetInt(GRPC_ARG_MAX_METADATA_SIZE, kMostMetadataBytes);
  arguments.SetLoadBalancingPolicyName("round_robin");
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, kFirstReconnectMs);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kLongestReconnectMs);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, kLongestReconnectMs);
  if (!config.tls) {
    return grpc::CreateCustomChannel(config.target, grpc::InsecureChannelCredentials(), arguments);
  }
  const OutboundTls& tls = *config.tls;
  if (!tls.name.empty()) arguments.SetSslTargetNameOverride(tls.name);
  return grpc::CreateCustomChannel(config.target, grpc::SslCredentials({tls.ca, tls.key, tls.cert}),
                                   arguments);
}

// Sends one request and reads the replies, one step at a time. It deletes itself at the end.
class Inquiry final : public Event {
 public:
  Inquiry(grpc::GenericStub& stub, const std::string& method, const std::string& request,
          Duration timeout, Upstream::Listener& listener)
      : listener_(listener) {
    if (timeout != kForever) context_.set_deadline(std::chrono::system_clock::now() + timeout);
    context_.set_initial_metadata_corked(true);
    stream_ = stub.PrepareCall(&context_, method, Loop::Current().queue());
    stream_->StartCall(nullptr);
    const grpc::Slice bytes(request);
    stream_->WriteLast(grpc::ByteBuffer(&bytes, 1), {}, static_cast<Event*>(this));
  }

  void Cancel() { context_.TryCancel(); }

 private:
  enum class Step : uint8_t { kWrite, kRead, kFinish };

  void Fire(bool ok) override {
    if (step_ == Step::kFinish) {
      listener_.OnEnd({static_cast<absl::StatusCode>(status_.error_code()),
                       CleanText(status_.error_message())});
      return delete this;
    }
    if (grpc::Slice bytes; step_ == Step::kRead && ok && reply_.DumpToSingleSlice(&bytes).ok()) {
      listener_.OnReply({reinterpret_cast<const char*>(bytes.begin()), bytes.size()});
    }
    step_ = ok || step_ == Step::kWrite ? Step::kRead : Step::kFinish;
    step_ == Step::kRead ? stream_->Read(&reply_, static_cast<Event*>(this))
                         : stream_->Finish(&status_, static_cast<Event*>(this));
  }

  Upstream::Listener& listener_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  Step step_ = Step::kWrite;
  grpc::ByteBuffer reply_;
  grpc::Status status_;
};

}  // namespace

GrpcUpstream::GrpcUpstream(const GrpcConfig& config, int64_t max_payload)
    : stub_(Connect(config, max_payload)) {}

Upstream::Canceller GrpcUpstream::Ask(const std::string& method, const std::string& request,
                                      Duration timeout, Listener& listener) {
  return [inquiry = new Inquiry(stub_, method, request, timeout, listener)] { inquiry->Cancel(); };
}

std::unique_ptr<Handler> MakeUpstream(const GrpcConfig& config, int64_t max_payload) {
  return std::make_unique<GrpcUpstream>(config, max_payload);
}

}  // namespace sluice
