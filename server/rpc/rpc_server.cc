#include "server/rpc/rpc_server.h"

#include <grpc/grpc.h>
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
#include "server/rpc/server_call.h"
#include "server/rpc/tls.h"

namespace sluice {
namespace {

// Calls beyond these wait inside gRPC until the loop gets to them.
constexpr int kPostedJobCalls = 128;
constexpr int kPostedOtherCalls = 4;
constexpr int kMostReflectionThreads = 16;
constexpr int kMostCallsOnAConnection = 100'000;
constexpr Duration kHandshakeTimeout = std::chrono::seconds(10);
constexpr int kShortestPingIntervalMs = 500;
constexpr auto kTimeToTakeReplies = std::chrono::milliseconds(500);

int Milliseconds(Duration time) { return static_cast<int>(time / std::chrono::milliseconds(1)); }

void Configure(grpc::ServerBuilder& builder, const Config& config) {
  builder.SetMaxReceiveMessageSize(
      static_cast<int>(config.LargestPayload() + kPayloadHeadroom + kEnvelopeBytes));
  // gRPC inflates a message before it checks its size.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  // A client that says nothing, or has no call, gives up its connection.
  const Duration idle = config.limits.idle_timeout;
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS,
                             Milliseconds(std::min(idle, kHandshakeTimeout)));
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, Milliseconds(idle));
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMostCallsOnAConnection);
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
  builder.SetResourceQuota(
      quota.Resize(config.limits.request_memory).SetMaxThreads(kMostReflectionThreads));
}

void AwaitCalls(const Endpoint& endpoint) {
  const Method& method = endpoint.method;
  const int posted = method.carries_jobs && method.open_unary ? kPostedJobCalls : kPostedOtherCalls;
  for (int i = 0; i < posted; ++i) (method.open_unary ? AwaitUnaryCall : AwaitStreamCall)(endpoint);
}

}  // namespace

// In the reverse of the order in which they must go.
struct RpcServer::Parts {
  SlowClients slow_readers;
  SlowClients slow_senders;
  // Apart, so that health watches, which need no token, cannot keep jobs out.
  Allowance job_streams;
  Allowance other_streams;
  Allowance forwarded_calls;
  grpc::AsyncGenericService other_methods;
  std::deque<Forwarding> forwardings;
  std::map<std::string, RawService> services;
  std::deque<Endpoint> endpoints;
  std::deque<Loop> loops;  // The first is for methods that carry no jobs.
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor;
  std::unique_ptr<grpc::Server> server;
};

RpcServer::RpcServer(const ClientLimits& limits, Timers& timers)
    : parts_(
          new Parts{{timers, limits.request_memory, kForever, "replies are not taken"},
                    {timers, limits.request_memory, limits.idle_timeout, "requests do not arrive"},
                    Allowance(limits.streams),
                    Allowance(limits.streams),
                    Allowance(limits.streams)}) {}

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(const Config& config, const Api& api,
                                                            const CertificateWatch* certificates,
                                                            Timers& timers) {
  // Never undone: gRPC's own shutdown waits for ever if the system has once refused it a thread.
  grpc_init();
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  Configure(builder, config);

  std::unique_ptr<RpcServer> self(new RpcServer(config.limits, timers));
  auto& [slow_readers, slow_senders, job_streams, other_streams, forwarded_calls, other_methods,
         forwardings, services, endpoints, loops, acceptor, server] = *self->parts_;
  acceptor = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
      certificates != nullptr ? TlsCredentials(*certificates) : grpc::InsecureServerCredentials());
  for (int i = 0; i <= config.io_threads; ++i) loops.emplace_back(builder.AddCompletionQueue());
  for (const Method& method : api.methods) {
    RawService& service = services[method.path.substr(0, method.path.rfind('/'))];
    const int index = service.Add(method);
    for (Loop& loop : loops) {
      if (method.carries_jobs == (&loop == &loops.front())) continue;
      endpoints.push_back({{method.rule, api.gate, loop, slow_readers, slow_senders,
                            method.carries_jobs ? job_streams : other_streams},
                           method,
                           service,
                           index});
    }
  }
  for (auto& [name, service] : services) builder.RegisterService(&service);
  builder.RegisterAsyncGenericService(&other_methods);
  for (size_t i = 1; i < loops.size(); ++i) {
    forwardings.push_back(
        {{api.forwarding, api.gate, loops[i], slow_readers, slow_senders, forwarded_calls},
         api.dispatcher,
         other_methods});
  }

  server = builder.BuildAndStart();
  if (server == nullptr) return absl::UnavailableError("gRPC did not start; the log may say why");

  for (const Endpoint& endpoint : endpoints) AwaitCalls(endpoint);
  for (const Forwarding& forwarding : forwardings) {
    for (int i = 0; i < kPostedJobCalls; ++i) AwaitForwardedCall(forwarding);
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

void RpcServer::Adopt(int listener, int connection) {
  grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters parameters;
  parameters.listener_fd = listener;
  parameters.fd = connection;
  parts_->acceptor->HandleNewConnection(&parameters);
}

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
