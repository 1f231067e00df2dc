#include "grpc/health/v1/health.pb.h"
#include "server/base/status_macros.h"
#include "server/cli/client_command.h"
#include "server/cli/commands.h"
#include "server/cli/output.h"

namespace sluice::cli {
namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

class HealthCommand final : public ClientCommand {
 public:
  HealthCommand()
      : ClientCommand("health", "Exit with 0 if the server is serving", "sluice health") {}

 private:
  absl::Status Run(Client& client) override {
    HealthCheckResponse response;
    SLUICE_RETURN_IF_ERROR(
        client.Call("grpc.health.v1.Health/Check", HealthCheckRequest(), response));
    if (response.status() == HealthCheckResponse::SERVING) return Print("SERVING\n");
    return absl::UnavailableError(
        "NOT_SERVING: the server is shutting down, or still starting its min_workers");
  }
};

}  // namespace

void AddHealth(Commands& commands) { commands.push_back(std::make_unique<HealthCommand>()); }

}  // namespace sluice::cli
