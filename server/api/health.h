#pragma once

#include <atomic>
#include <memory>

#include "absl/status/statusor.h"
#include "grpc/health/v1/health.pb.h"
#include "server/api/exchange.h"

namespace sluice {

// Whether the server wants new work. A full pool does not make a server unhealthy.
struct Health {
  std::atomic<bool> serving = true;
};

absl::StatusOr<grpc::health::v1::HealthCheckResponse> CheckHealth(
    const Health& health, const grpc::health::v1::HealthCheckRequest& request);

// Reports a change when its transport next looks at it, so wake the streams after making one.
std::unique_ptr<StreamExchange> OpenHealthWatch(const Health& health);

}  // namespace sluice
