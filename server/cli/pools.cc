#include <set>

#include "absl/strings/str_cat.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/base/units.h"
#include "server/cli/client_command.h"
#include "server/cli/commands.h"
#include "server/cli/output.h"
#include "server/control/differences.h"
#include "sluice/v1/admin.pb.h"

namespace sluice::cli {
namespace {

std::string PoolTable(const v1::ListPoolsResponse& response) {
  std::set<std::pair<std::string, std::string>> overridden;
  for (const v1::Difference& setting : response.overrides()) {
    overridden.emplace(setting.pool(), setting.field());
  }

  Rows rows = {{"NAME", "TYPE", "CORE", "MAX", "THREADS", "ACTIVE", "QUEUE", "QUEUE_SIZE",
                "REJECTED", "COMPLETED", "BACKLOG", ""}};
  using std::to_string;
  for (const v1::PoolStatus& pool : response.pools()) {
    const auto mark = [&](const char* field, const char* other = "") {
      return overridden.contains({pool.name(), field}) || overridden.contains({pool.name(), other})
                 ? "*"
                 : "";
    };
    const char* state = pool.paused() ? "paused" : "";
    rows.push_back({pool.name(), pool.type() + mark("type"),
                    to_string(pool.core()) + mark("core", "size"),
                    to_string(pool.max()) + mark("max", "size"), to_string(pool.threads()),
                    to_string(pool.active()), to_string(pool.queue()),
                    to_string(pool.queue_size()) + mark("queue_size"), to_string(pool.rejected()),
                    to_string(pool.completed()), to_string(pool.backlog()),
                    pool.draining() ? "draining" : state});
  }
  return Table(rows, "llrrrrrrrrrl");
}

std::string Footnotes(const v1::ListPoolsResponse& response) {
  std::string text;
  if (!response.overrides().empty()) {
    absl::StrAppend(&text, "\n* At version ", response.version(),
                    " these differ from the file; 'sluice reset' drops them:\n");
  }
  for (const v1::Difference& setting : response.overrides()) {
    absl::StrAppend(&text, "  ", CleanText(Describe(setting)), "\n");
  }
  for (const v1::Change& change : response.unconfirmed()) {
    absl::StrAppend(&text, "Version ", change.version(), " is undone at ",
                    FormatTime(WallTimeOf(change.revert_time())), " unless it is confirmed.\n");
  }
  return text;
}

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
    if (response.pools().empty() && response.overrides().empty()) {
      return absl::NotFoundError("no pool matches " + Quote(request_.pattern()));
    }
    return Print(PoolTable(response) + Footnotes(response));
  }

  v1::ListPoolsRequest request_;
  bool json_ = false;
};

}  // namespace

void AddPools(Commands& commands) { commands.push_back(std::make_unique<PoolsCommand>()); }

}  // namespace sluice::cli
