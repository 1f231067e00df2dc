#include "server/rpc/rpc_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <algorithm>
#include <deque>
#include <limits>
#include <map>

#include "absl/strings/str_cat.h"
#include "server/base/status_macros.h"
#include "server/rpc/listen_probe.h"
#include "server/rpc/server_call.h"

namespace sluice {
namespace {

// Calls beyond these wait inside gRPC until the loop gets to them.
constexpr int kPostedJobCalls = 128;
constexpr int kPostedOtherCalls = 4;
constexpr int kMostReflectionThreads = 16;
constexpr int kShortestPingIntervalMs = 500;
constexpr auto kTimeToTakeReplies = std::chrono::milliseconds(500);

// Past this gRPC refuses a message unread. It is well above the payload limit, so that most
// oversized payloads get our error, which names the category and the setting.
int MaxMessageBytes(const Config& config) {
  int64_t largest = kDefaultMaxPayload;
  for (const auto& [name, category] : config.categories) {
    largest = std::max(largest, category.max_payload);
  }
  return static_cast<int>(largest + kEnvelopeBytes + (int64_t{28} << 20));
}

void Configure(grpc::ServerBuilder& builder, const Config& config) {
  builder.SetMaxReceiveMessageSize(MaxMessageBytes(config));
  // gRPC inflates a message before it checks its size.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  // Or a second server would share the port without a word.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  // A long job is a silent call, and its client may ping to keep the connection.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kShortestPingIntervalMs);
  // Newer versions drop waiting calls at random, uncounted. Every refusal must be a pool's.
  builder.AddChannelArgument("grpc.server.max_pending_requests", std::numeric_limits<int>::max());
  builder.AddChannelArgument("grpc.server.max_pending_requests_hard_limit",
                             std::numeric_limits<int>::max());
  grpc::ResourceQuota quota;
  builder.SetResourceQuota(quota.SetMaxThreads(kMostReflectionThreads));
}

}  // namespace

// In the reverse of the order in which they must go.
struct RpcServer::Parts {
  Address address;
  std::map<std::string, RawService> services;
  std::deque<Endpoint> endpoints;
  std::deque<Loop> loops;  // The first is for methods that carry no jobs.
  std::unique_ptr<grpc::Server> server;
};

RpcServer::RpcServer() : parts_(std::make_unique<Parts>()) {}

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(const Config& config, const Api& api) {
  SLUICE_RETURN_IF_ERROR(ProbeListen(config.listen));
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  Configure(builder, config);
  int port = 0;
  builder.AddListeningPort(config.listen.ToString(), grpc::InsecureServerCredentials(), &port);

  std::unique_ptr<RpcServer> self(new RpcServer);
  auto& [address, services, endpoints, loops, server] = *self->parts_;
  for (int i = 0; i <= config.io_threads; ++i) loops.emplace_back(builder.AddCompletionQueue());
  for (const Method& method : api.methods) {
    RawService& service = services[method.path.substr(0, method.path.rfind('/'))];
    const int index = service.Add(method);
    for (Loop& loop : loops) {
      if (method.carries_jobs == (&loop == &loops.front())) continue;
      endpoints.push_back({method, api.gate, service, index, loop});
    }
  }
  for (auto& [name, service] : services) builder.RegisterService(&service);

  server = builder.BuildAndStart();
  if (server == nullptr) {
    return absl::UnavailableError("cannot listen for gRPC on " + config.listen.ToString());
  }
  address = config.listen;
  if (!address.is_unix()) address.port = static_cast<uint16_t>(port);

  for (const Endpoint& endpoint : endpoints) {
    const Method& method = endpoint.method;
    const int posted =
        method.carries_jobs && method.open_unary ? kPostedJobCalls : kPostedOtherCalls;
    for (int i = 0; i < posted; ++i)
      (method.open_unary ? AwaitUnaryCall : AwaitStreamCall)(endpoint);
  }
  loops.front().Start("admin");
  for (size_t i = 1; i < loops.size(); ++i) loops[i].Start(absl::StrCat("io#", i), &loops.front());
  return self;
}

RpcServer::~RpcServer() {
  if (parts_->server == nullptr) return;
  for (Loop& loop : parts_->loops) loop.CloseStreams();
  parts_->server->Shutdown(std::chrono::system_clock::now() + kTimeToTakeReplies);
  // The first loop stops last, because the others post to it.
  std::for_each(parts_->loops.rbegin(), parts_->loops.rend(), [](Loop& loop) { loop.Stop(); });
}

const Address& RpcServer::address() const { return parts_->address; }

void RpcServer::CloseJobStreams() {
  for (size_t i = 1; i < parts_->loops.size(); ++i) parts_->loops[i].CloseStreams();
}

bool RpcServer::RepliesAreOut() const {
  return std::all_of(parts_->loops.begin() + 1, parts_->loops.end(),
                     [](const Loop& loop) { return loop.owes_nothing(); });
}

void RpcServer::WakeStreams() {
  for (Loop& loop : parts_->loops) loop.PumpStreams();
}

}  // namespace sluice
