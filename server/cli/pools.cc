#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/cli/client_command.h"
#include "server/cli/commands.h"
#include "server/cli/output.h"
#include "sluice/v1/admin.pb.h"

namespace sluice::cli {
namespace {

class PoolsCommand final : public ClientCommand {
 public:
  PoolsCommand()
      : ClientCommand("pools", "Show each pool's threads, queue and refusals",
                      "sluice pools 'search*'") {
    Text("pattern", "PATTERN", *request_.mutable_pattern(), "Only pools that match, such as 'a*'");
    Flag("--json", json_, "Print every field, as JSON");
  }

 private:
  absl::Status Run(Client& client) override {
    v1::ListPoolsResponse response;
    SLUICE_RETURN_IF_ERROR(client.Call("sluice.v1.AdminService/ListPools", request_, response));
    if (json_) return Print(Json(response));
    if (response.pools().empty())
      return absl::NotFoundError("no pool matches " + Quote(request_.pattern()));

    Rows rows = {{"NAME", "TYPE", "CORE", "MAX", "THREADS", "ACTIVE", "QUEUE", "QUEUE_SIZE",
                  "REJECTED", "COMPLETED"}};
    using std::to_string;
    for (const v1::PoolStatus& pool : response.pools()) {
      rows.push_back({pool.name(), pool.type(), to_string(pool.core()), to_string(pool.max()),
                      to_string(pool.threads()), to_string(pool.active()), to_string(pool.queue()),
                      to_string(pool.queue_size()), to_string(pool.rejected()),
                      to_string(pool.completed())});
    }
    return Print(Table(rows, "llrrrrrrrr"));
  }

  v1::ListPoolsRequest request_;
  bool json_ = false;
};

}  // namespace

void AddPools(Commands& commands) { commands.push_back(std::make_unique<PoolsCommand>()); }

}  // namespace sluice::cli
