#include "grpc/health/v1/health.pb.h"

#include "server/base/status_macros.h"
#include "server/cli/commands.h"
#include "server/cli/output.h"

namespace sluice::cli {

absl::Status HealthCommand(Client& client) {
  using grpc::health::v1::HealthCheckResponse;
  HealthCheckResponse response;
  SLUICE_RETURN_IF_ERROR(
      client.Call("grpc.health.v1.Health/Check", grpc::health::v1::HealthCheckRequest(), response));
  if (response.status() == HealthCheckResponse::SERVING) return Print("SERVING\n");
  return absl::UnavailableError("NOT_SERVING: the server is shutting down");
}

}  // namespace sluice::cli
