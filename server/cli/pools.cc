#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/cli/commands.h"
#include "server/cli/output.h"

namespace sluice::cli {

absl::Status PoolsCommand(Client& client, const std::string& pattern, bool json) {
  v1::ListPoolsRequest request;
  request.set_pattern(pattern);
  v1::ListPoolsResponse response;
  SLUICE_RETURN_IF_ERROR(client.Call("sluice.v1.AdminService/ListPools", request, response));
  if (json) return Print(Json(response));
  if (response.pools().empty()) return absl::NotFoundError("no pool matches " + Quote(pattern));

  std::vector<std::vector<std::string>> rows = {{"NAME", "TYPE", "CORE", "MAX", "THREADS", "ACTIVE",
                                                 "QUEUE", "QUEUE_SIZE", "REJECTED", "COMPLETED"}};
  using std::to_string;
  for (const v1::PoolStatus& pool : response.pools()) {
    rows.push_back({pool.name(), pool.type(), to_string(pool.core()), to_string(pool.max()),
                    to_string(pool.threads()), to_string(pool.active()), to_string(pool.queue()),
                    to_string(pool.queue_size()), to_string(pool.rejected()),
                    to_string(pool.completed())});
  }
  return Print(Table(rows, /*text_columns=*/2));
}

}  // namespace sluice::cli
