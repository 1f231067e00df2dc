#pragma once

#include <grpcpp/generic/generic_stub.h>

#include "server/config/config.h"
#include "server/handlers/upstream.h"

namespace sluice {

// Each category has connections of its own, so that one's calls cannot use up another's streams.
class GrpcUpstream final : public Upstream {
 public:
  GrpcUpstream(const GrpcConfig& config, int64_t max_payload);

  grpc::GenericStub& stub() { return stub_; }
  Canceller Ask(const std::string& method, const std::string& request, Duration timeout,
                Listener& listener) override;

 private:
  grpc::GenericStub stub_;
};

}  // namespace sluice
