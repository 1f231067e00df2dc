#include "server/api/pools.h"

#include "absl/strings/match.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/base/units.h"

namespace sluice {

absl::Status CheckPattern(const std::string& pattern) {
  constexpr size_t kMaxPatternBytes = 256;
  if (pattern.size() <= kMaxPatternBytes && !absl::StrContains(pattern, '\0')) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "the pattern holds a NUL, or is longer than the limit of ", kMaxPatternBytes, " bytes"));
}

absl::StatusOr<std::vector<std::shared_ptr<Pool>>> MatchPools(const Registry& pools,
                                                              const std::string& pattern) {
  SLUICE_RETURN_IF_ERROR(CheckPattern(pattern));
  std::vector<std::shared_ptr<Pool>> matched = pools.pools();
  std::erase_if(matched, [&](const auto& pool) { return !MatchesPattern(pattern, pool->name()); });
  return matched;
}

void Describe(const PoolSnapshot& pool, const Config& config, v1::PoolStatus& status) {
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
  status.set_paused(pool.options.paused);
  const auto settings = config.pools.find(pool.name);
  status.set_draining(settings == config.pools.end());
  if (!status.draining()) *status.mutable_settings() = settings->second;
}

void DescribePools(const Backend& backend, const std::vector<std::shared_ptr<Pool>>& pools,
                   google::protobuf::RepeatedPtrField<v1::PoolStatus>& statuses) {
  const std::shared_ptr<const Config> config = backend.control.live()->config;
  BacklogSnapshot backlog =
      backend.backlog != nullptr ? backend.backlog->Snapshot() : BacklogSnapshot();
  for (const auto& pool : pools) {
    v1::PoolStatus& status = *statuses.Add();
    Describe(pool->Snapshot(), *config, status);
    status.set_backlog(backlog.due_by_pool[pool->name()]);
  }
}

absl::StatusOr<v1::ListPoolsResponse> ListPools(const Backend& backend, const Asker& /*asker*/,
                                                const v1::ListPoolsRequest& request) {
  const std::shared_ptr<const Live> live = backend.control.live();
  SLUICE_ASSIGN_OR_RETURN(pools, MatchPools(backend.pools, request.pattern()));
  v1::ListPoolsResponse response;
  response.set_version(live->version);
  DescribePools(backend, pools, *response.mutable_pools());
  for (const v1::Difference& setting : live->overrides) {
    if (Concerns(setting, request.pattern())) *response.add_overrides() = setting;
  }
  for (const v1::Change& change : live->unconfirmed) {
    v1::Change& listed = *response.add_unconfirmed() = change;
    listed.clear_differences();
  }
  return response;
}

}  // namespace sluice
