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

}  // namespace sluice
