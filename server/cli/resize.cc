#include <algorithm>

#include "absl/strings/str_cat.h"
#include "pools/pool_options.h"
#include "server/cli/commands.h"
#include "server/cli/output.h"

namespace sluice::cli {
namespace {

// The command that makes `pool` run as many jobs at once as the user asked for, or the nearest
// number that is allowed.
std::string WorkingCommand(const v1::PoolStatus& pool, const ResizeOptions& asked) {
  const int size = std::clamp(asked.size, 1, kMaxPoolThreads);
  std::string command = absl::StrCat("sluice resize ", pool.name(), " ", size);
  if (pool.type() == "scaling" || (pool.type() == "consumer" && size > pool.max())) {
    absl::StrAppend(&command, " --max ", size);
  }
  return command + asked.address_flag;
}

absl::Status AddAdvice(Client& client, const ResizeOptions& asked, const absl::Status& refusal) {
  v1::ListPoolsRequest request;
  request.set_pattern(asked.pool);
  v1::ListPoolsResponse listed;
  if (!absl::IsInvalidArgument(refusal) ||
      !client.Call("sluice.v1.AdminService/ListPools", request, listed).ok() ||
      listed.pools().empty() || listed.pools(0).type() == "direct") {
    return refusal;
  }
  return {refusal.code(),
          absl::StrCat(refusal.message(), "; try: ", WorkingCommand(listed.pools(0), asked))};
}

}  // namespace

absl::Status ResizeCommand(Client& client, const ResizeOptions& options) {
  v1::UpdateCorePoolSizeRequest request;
  request.set_pool(options.pool);
  request.set_core_pool_size(options.size);
  if (options.max) request.set_max_pool_size(*options.max);
  v1::UpdateCorePoolSizeResponse response;
  const absl::Status status =
      client.Call("sluice.v1.AdminService/UpdateCorePoolSize", request, response);
  if (!status.ok()) return AddAdvice(client, options, status);

  const v1::PoolStatus& pool = response.pool();
  const int before = response.concurrency_before();
  const int after = response.concurrency_after();
  std::string text = absl::StrCat(pool.name(), ": ", before, " -> ", after, " jobs at once (core ",
                                  pool.core(), ", max ", pool.max(), "; ", pool.running(),
                                  " running, ", pool.queue(), " queued)\n");
  if (before == after && after != options.size && options.size > 0 && !options.max) {
    absl::StrAppend(&text, "A scaling pool runs up to max at once. To run ", options.size, ": ",
                    WorkingCommand(pool, options), "\n");
  }
  return Print(text);
}

}  // namespace sluice::cli
