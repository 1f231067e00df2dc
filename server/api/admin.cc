#include "server/api/admin.h"

#include <fnmatch.h>

#include "server/base/log.h"
#include "server/base/status_macros.h"
#include "server/base/units.h"

namespace sluice {
namespace {

constexpr size_t kMaxPatternBytes = 256;

void Describe(const PoolSnapshot& pool, v1::PoolStatus& status) {
  status.set_name(pool.name);
  status.set_type(std::string(kPoolTypeNames[Index(pool.options.type)]));
  status.set_core(pool.options.core);
  status.set_max(pool.options.max);
  status.set_threads(pool.threads);
  status.set_active(pool.active_threads);
  status.set_largest(pool.largest_threads);
  status.set_queue(pool.queue_depth);
  status.set_queue_size(pool.queue_size);
  status.set_waiting_for_room(pool.waiting_for_room);
  status.set_rejected(pool.totals.rejected());
  status.set_completed(pool.totals.finished());
  status.set_submitted(pool.totals.submitted);
  status.set_running(pool.running);
  status.set_concurrency(pool.options.concurrency());
  status.set_queued_bytes(pool.queued_bytes);
  status.set_queue_bytes(pool.options.queue_bytes);
  ToProto(pool.oldest_queued, status.mutable_oldest_queued());
  ToProto(pool.oldest_running, status.mutable_oldest_running());
}

}  // namespace

absl::StatusOr<std::vector<Pool*>> MatchPools(const Registry& pools, const std::string& pattern) {
  if (pattern.size() > kMaxPatternBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("the pattern is longer than the limit of ", kMaxPatternBytes, " bytes"));
  }
  std::vector<Pool*> matched = pools.pools();
  std::erase_if(matched, [&](const Pool* pool) {
    return !pattern.empty() && fnmatch(pattern.c_str(), pool->name().c_str(), 0) != 0;
  });
  return matched;
}

absl::StatusOr<v1::ListPoolsResponse> ListPools(const Backend& backend, const Asker& /*asker*/,
                                                const v1::ListPoolsRequest& request) {
  SLUICE_ASSIGN_OR_RETURN(pools, MatchPools(backend.pools, request.pattern()));
  v1::ListPoolsResponse response;
  response.set_version(backend.dispatcher.routes()->version());
  for (Pool* pool : pools) Describe(pool->Snapshot(), *response.add_pools());
  return response;
}

absl::StatusOr<v1::UpdateCorePoolSizeResponse> UpdateCorePoolSize(
    const Backend& backend, const Asker& /*asker*/, const v1::UpdateCorePoolSizeRequest& request) {
  std::optional<int> core;
  std::optional<int> max;
  if (request.has_core_pool_size()) core = request.core_pool_size();
  if (request.has_max_pool_size()) max = request.max_pool_size();
  SLUICE_ASSIGN_OR_RETURN(resized, backend.control.Resize(request.pool(), core, max));

  const PoolOptions& options = resized.pool.options;
  Log(LogLevel::kInfo, "resized a pool",
      {{"pool", resized.pool.name}, {"core", options.core}, {"max", options.max}});
  v1::UpdateCorePoolSizeResponse response;
  Describe(resized.pool, *response.mutable_pool());
  response.set_concurrency_before(resized.concurrency_before);
  response.set_concurrency_after(options.concurrency());
  response.set_version(resized.version);
  return response;
}

}  // namespace sluice
