#include "server/base/status_macros.h"
#include "server/base/units.h"
#include "server/cli/client_command.h"
#include "server/cli/commands.h"
#include "server/cli/output.h"
#include "sluice/v1/admin.pb.h"

namespace sluice::cli {
namespace {

class ReplicasCommand final : public ClientCommand {
 public:
  ReplicasCommand()
      : ClientCommand("replicas", "List the servers that share one store", "sluice replicas") {
    Flag("--json", json_, "Print every field, as JSON");
  }

 private:
  absl::Status Run(Client& client) override {
    v1::ListReplicasResponse response;
    SLUICE_RETURN_IF_ERROR(
        client.Call("sluice.v1.AdminService/ListReplicas", v1::ListReplicasRequest(), response));
    if (json_) return Print(Json(response));
    Rows rows = {
        {"NAME", "ADDRESS", "STATE", "UP", "SEEN", "VERSION", "FILE", "RUNNING", "QUEUE", "ID"}};
    for (const v1::Replica& replica : response.replicas()) {
      const auto age = [&](const auto& time) {
        const Duration since = WallTimeOf(response.replicas(0).seen_time()) - WallTimeOf(time);
        return FormatDuration(
            std::chrono::floor<std::chrono::seconds>(std::max(since, Duration::zero())));
      };
      rows.push_back({replica.name(), replica.address(), replica.state(), age(replica.start_time()),
                      age(replica.seen_time()) + " ago", std::to_string(replica.version()),
                      replica.file(), std::to_string(replica.running()),
                      std::to_string(replica.queue()), replica.id()});
    }
    return Print(Table(rows, "lllrrrlrrl"));
  }

  bool json_ = false;
};

}  // namespace

void AddReplicas(Commands& commands) { commands.push_back(std::make_unique<ReplicasCommand>()); }

}  // namespace sluice::cli
