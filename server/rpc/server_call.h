#pragma once

#include <grpcpp/impl/service_type.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/byte_buffer.h>

#include "server/api/api.h"
#include "server/rpc/loop.h"

// What unary and streaming calls have in common.
namespace sluice {

// The methods of one gRPC service, registered from the table and exchanging plain bytes.
class RawService final : public grpc::Service {
 public:
  // Returns the method's index. `method` must outlive the service.
  int Add(const Method& method);

  using grpc::Service::RequestAsyncBidiStreaming;
  using grpc::Service::RequestAsyncUnary;

 private:
  int count_ = 0;
};

// One method as one loop serves it.
struct Endpoint {
  const Method& method;
  const Gate& gate;
  RawService& service;
  int index;
  Loop& loop;
};

// Each waits for one call, serves it, and starts the wait for another as soon as its own arrives.
// `endpoint` must outlive the loop.
void AwaitUnaryCall(const Endpoint& endpoint);
void AwaitStreamCall(const Endpoint& endpoint);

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

// The part of a UnaryCall or a StreamCall that is the same for both.
template <typename Interface>
class GrpcCall : public Interface {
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
  explicit GrpcCall(const Endpoint& endpoint) : endpoint_(endpoint) { endpoint.loop.AddCall(); }
  ~GrpcCall() { endpoint_.loop.RemoveCall(accepted_); }

  // For a call that has arrived. It may go on only if this is OK.
  absl::Status Admit() {
    auto caller = endpoint_.gate.Admit(endpoint_.method.rule);
    if (!caller.ok()) return caller.status();
    caller_ = *std::move(caller);
    deadline_ = Deadline(context_);
    accepted_ = endpoint_.loop.Accept();
    return absl::OkStatus();
  }

  const Endpoint& endpoint_;
  grpc::ServerContext context_;
  Deadline deadline_;

 private:
  std::shared_ptr<const Caller> caller_;
  bool accepted_ = false;
};

}  // namespace sluice
