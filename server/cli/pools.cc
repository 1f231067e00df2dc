#include <array>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/base/units.h"
#include "server/cli/client_command.h"
#include "server/cli/commands.h"
#include "server/cli/output.h"
#include "server/cli/watch_pools.h"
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

// The backlog is the group's, so it stands once, in the total.
std::string GroupTable(const v1::ListReplicasResponse& response) {
  struct Group {
    Rows rows;
    std::array<int64_t, 7> total{};
    int64_t backlog = 0;
  };
  const auto row = [](const std::string& pool, const std::string& replica, const auto& numbers) {
    std::vector<std::string> cells = {pool, replica};
    for (const int64_t number : numbers) cells.push_back(std::to_string(number));
    return cells;
  };
  std::map<std::string, int> namesakes;
  for (const v1::Replica& replica : response.replicas()) ++namesakes[replica.name()];
  std::map<std::string, Group> groups;
  for (const v1::Replica& replica : response.replicas()) {
    for (const v1::PoolStatus& pool : replica.pools()) {
      const std::array<int64_t, 7> numbers = {pool.core(),
                                              pool.max(),
                                              pool.threads(),
                                              pool.active(),
                                              pool.queue(),
                                              static_cast<int64_t>(pool.rejected()),
                                              static_cast<int64_t>(pool.completed())};
      Group& group = groups[pool.name()];
      if (group.rows.empty()) group.backlog = pool.backlog();
      group.rows.push_back(
          row(pool.name(),
              replica.name() + (namesakes[replica.name()] > 1 ? " " + replica.address() : ""),
              numbers));
      for (size_t i = 0; i < numbers.size(); ++i) group.total[i] += numbers[i];
    }
  }
  Rows rows = {{"NAME", "REPLICA", "CORE", "MAX", "THREADS", "ACTIVE", "QUEUE", "REJECTED",
                "COMPLETED", "BACKLOG"}};
  for (auto& [name, group] : groups) {
    std::sort(group.rows.begin(), group.rows.end());
    rows.insert(rows.end(), group.rows.begin(), group.rows.end());
    rows.emplace_back(row(name, "(total)", group.total)).push_back(std::to_string(group.backlog));
  }
  return groups.empty() ? "" : Table(rows, "llrrrrrrrr");
}

class PoolsCommand final : public ClientCommand {
 public:
  PoolsCommand()
      : ClientCommand("pools", "Show each pool's threads, queue and refusals",
                      "sluice pools 'search*'") {
    Text("pattern", "PATTERN", *request_.mutable_pattern(), "Only pools that match, such as 'a*'");
    Flag("--json", json_, "Print every field, as JSON");
    Flag("--all", all_, "Show each replica's pools, and their totals");
    Flag("--watch", watch_, "Show how they fare, worst first, each second").excludes = "--json";
  }

 private:
  absl::Status NoMatch() const {
    return absl::NotFoundError("no pool matches " + Quote(request_.pattern()));
  }

  absl::Status ShowGroup(Client& client) const {
    v1::ListReplicasRequest request;
    request.set_pools(request_.pattern().empty() ? "*" : request_.pattern());
    v1::ListReplicasResponse response;
    SLUICE_RETURN_IF_ERROR(client.Call("sluice.v1.AdminService/ListReplicas", request, response));
    const std::string text = json_ ? Json(response) : GroupTable(response);
    return text.empty() ? NoMatch() : Print(text);
  }

  absl::Status Run(Client& client) override {
    if (watch_ && all_)
      return absl::InvalidArgumentError("--watch shows one replica, so it excludes --all");
    if (watch_) return WatchPools(client, request_.pattern());
    if (all_) return ShowGroup(client);
    v1::ListPoolsResponse response;
    SLUICE_RETURN_IF_ERROR(client.Call("sluice.v1.AdminService/ListPools", request_, response));
    if (json_) return Print(Json(response));
    if (response.pools().empty() && response.overrides().empty()) return NoMatch();
    return Print(PoolTable(response) + Footnotes(response));
  }

  v1::ListPoolsRequest request_;
  bool json_ = false;
  bool all_ = false;
  bool watch_ = false;
};

}  // namespace

void AddPools(Commands& commands) { commands.push_back(std::make_unique<PoolsCommand>()); }

}  // namespace sluice::cli
