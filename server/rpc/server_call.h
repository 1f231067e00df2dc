#pragma once

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/byte_buffer.h>

#include "server/api/api.h"
#include "server/api/too_many.h"
#include "server/base/status_macros.h"
#include "server/rpc/loop.h"
#include "server/rpc/slow_clients.h"

// What unary, streaming and forwarded calls have in common.
namespace sluice {

// The methods of one gRPC service, registered from the table and exchanging plain bytes.
class RawService final : public grpc::Service {
 public:
  // Returns the method's index. `method` must outlive the service.
  int Add(const Method& method);

  using grpc::Service::RequestAsyncBidiStreaming;

 private:
  int count_ = 0;
};

// What one loop gives to the calls that come in one way.
struct Entrance {
  const Rule& rule;
  const Gate& gate;
  Loop& loop;
  SlowClients& slow_readers;
  SlowClients& slow_senders;
  Allowance& streams;
};

// One method as one loop serves it.
struct Endpoint : Entrance {
  const Method& method;
  RawService& service;
  int index;
};

// All other methods, as one loop serves them.
struct Forwarding : Entrance {
  Dispatcher& dispatcher;
  grpc::AsyncGenericService& service;
};

// Each waits for one call, serves it, and starts the wait for another as soon as its own arrives.
// `endpoint` must outlive the loop.
void AwaitUnaryCall(const Endpoint& endpoint);
void AwaitStreamCall(const Endpoint& endpoint);
void AwaitForwardedCall(const Forwarding& endpoint);

// A call's last write is watched by SlowClients from this size. A call itself takes more.
inline constexpr size_t kSmallestWatchedReply = 4096;

// A call's deadline, on our clock.
class Deadline {
 public:
  Deadline() = default;
  explicit Deadline(const grpc::ServerContext& context);

  TimePoint time() const { return time_; }
  // Why a call that gRPC reports as cancelled has ended.
  Outcome CancelOutcome() const;

 private:
  TimePoint time_ = kNever;
  Duration slack_{};
};

// The names in the client's certificate: its alternative names, or else its common name.
std::vector<std::string> CertificateNames(const grpc::ServerContext& context);

// What is the same for every kind of call.
template <typename Interface, typename Way = Endpoint, typename Context = grpc::ServerContext>
class GrpcCall : public Interface, private SlowClients::Waiter {
 public:
  const Caller& caller() const final { return *caller_; }
  std::string peer() const final { return context_.peer(); }
  TimePoint deadline() const final { return deadline_.time(); }
  std::optional<absl::string_view> Metadata(absl::string_view name) const final {
    const auto entry = context_.client_metadata().find({name.data(), name.size()});
    if (entry == context_.client_metadata().end()) return std::nullopt;
    return absl::string_view(entry->second.data(), entry->second.size());
  }

 protected:
  explicit GrpcCall(const Way& endpoint) : endpoint_(endpoint) { endpoint.loop.AddCall(); }
  ~GrpcCall() { endpoint_.loop.RemoveCall(accepted_); }

  // For a call that has arrived. It may go on only if this is OK.
  absl::Status Admit() {
    SLUICE_ASSIGN_OR_RETURN(caller, AskGate());
    caller_ = std::move(caller);
    deadline_ = Deadline(context_);
    accepted_ = endpoint_.loop.Accept();
    return absl::OkStatus();
  }

  // For a call that outlives a reload. It may go on only if this is OK.
  absl::Status AdmitAgain() const {
    SLUICE_ASSIGN_OR_RETURN(caller, AskGate());
    if (caller == caller_ || *caller == *caller_) return absl::OkStatus();
    return absl::UnauthenticatedError("the caller's rights have changed; make a new call");
  }

  // Around each wait for the client, one at a time. The two may be on different threads.
  void BeginWait(SlowClients& watch, size_t bytes) {
    held_bytes_ = bytes;
    (watch_ = &watch)->Add(*this);
  }
  void EndWait() {
    if (watch_ != nullptr) std::exchange(watch_, nullptr)->Remove(*this);
  }
  size_t held_bytes() override { return held_bytes_; }

  // What proves the caller to the gate.
  virtual std::optional<absl::string_view> Authorization() const {
    return Metadata("authorization");
  }

  const Way& endpoint_;
  Context context_;
  Deadline deadline_;

 private:
  void Abandon() final { context_.TryCancel(); }
  absl::StatusOr<std::shared_ptr<const Caller>> AskGate() const {
    const auto names = [this] { return CertificateNames(context_); };
    return endpoint_.gate.Admit(endpoint_.rule, {Authorization(), names});
  }

  std::shared_ptr<const Caller> caller_;
  SlowClients* watch_ = nullptr;
  size_t held_bytes_ = 0;
  bool accepted_ = false;
};

}  // namespace sluice
