#include "server/api/loads.h"

#include "server/advice/diagnosis.h"
#include "server/advice/sizing.h"
#include "server/api/pools.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/config/pool_settings.h"

namespace sluice {
namespace {

constexpr Duration kUsualWaitTarget = std::chrono::milliseconds(100);

void FillResize(const PoolOptions& options, v1::Advice& advice) {
  v1::UpdateCorePoolSizeRequest& resize = *advice.mutable_resize();
  resize.set_pool(advice.pool());
  if (options.type != PoolType::kScaling) resize.set_core_pool_size(advice.threads());
  if (!options.is_fixed() && advice.threads() > options.max)
    resize.set_max_pool_size(advice.threads());
}

}  // namespace

absl::StatusOr<v1::ListLoadsResponse> ListLoads(const Backend& backend, const Asker& /*asker*/,
                                                const v1::ListLoadsRequest& request) {
  SLUICE_RETURN_IF_ERROR(CheckPattern(request.pattern()));
  const std::shared_ptr<const v1::ListLoadsResponse> all = backend.recorder.Loads();
  v1::ListLoadsResponse response;
  for (const v1::PoolLoad& load : all->pools()) {
    if (MatchesPattern(request.pattern(), load.name())) *response.add_pools() = load;
  }
  *response.mutable_trend_span() = all->trend_span();
  response.set_node_name(backend.control.live()->config->node_name);
  response.set_is_replica(backend.group != nullptr);
  return response;
}

absl::StatusOr<v1::GetPoolResponse> GetPool(const Backend& backend, const Asker& asker,
                                            const v1::GetPoolRequest& request) {
  const std::shared_ptr<const Config> config = backend.control.live()->config;
  v1::ListPoolsRequest listing;
  listing.set_pattern(CheckName(request.pool()).ok() ? request.pool() : "/");
  SLUICE_ASSIGN_OR_RETURN(listed, ListPools(backend, asker, listing));
  if (listed.pools().empty()) {
    return absl::NotFoundError(absl::StrCat("there is no pool ", Quote(request.pool()), "; ",
                                            SuggestKey(request.pool(), config->pools)));
  }
  v1::GetPoolResponse response;
  const v1::PoolStatus& status = *response.mutable_status() = listed.pools(0);
  response.set_version(listed.version());
  response.mutable_unconfirmed()->Swap(listed.mutable_unconfirmed());
  for (const auto& [name, category] : config->categories) {
    if (category.pool == request.pool()) response.add_categories(name);
  }
  if (const auto options = ResolvePool(status.settings(), config->processors); options.ok()) {
    for (v1::PoolField& field : DescribeFields(status.settings(), *options))
      *response.add_fields() = std::move(field);
  }
  if (const std::optional<Record> record = backend.recorder.RecordOf(request.pool())) {
    *response.mutable_load() = Diagnose(*record);
    for (v1::Series& series : SeriesOf(*record)) *response.add_series() = std::move(series);
    const WallTime end = std::chrono::system_clock::now() - (SteadyNow() - record->now().time);
    ToProto(end - std::chrono::seconds(ChartSpan(record->last_tick())),
            response.mutable_start_time());
    ToProto(end, response.mutable_end_time());
  }
  return response;
}

absl::StatusOr<v1::AdvisePoolsResponse> AdvisePools(const Backend& backend, const Asker& /*asker*/,
                                                    const v1::AdvisePoolsRequest& request) {
  SLUICE_ASSIGN_OR_RETURN(pools, MatchPools(backend.pools, request.pattern()));
  const SizingTerms terms{
      request.has_wait_target() ? FromProto(request.wait_target()) : kUsualWaitTarget,
      backend.control.live()->config->processors,
      backend.group == nullptr ? 1 : backend.group->size()};
  if (terms.wait_target <= Duration::zero() || terms.wait_target == kForever) {
    return absl::InvalidArgumentError("the wait target must be more than 0, and ten years at most");
  }
  v1::AdvisePoolsResponse response;
  for (const auto& pool : pools) {
    const PoolOptions options = pool->Snapshot().options;
    v1::Advice& advice = *response.add_advice() = Advise(
        backend.recorder.RecordOf(pool->name()).value_or(Record(TimePoint())), options, terms);
    advice.set_pool(pool->name());
    if (advice.verdict() == v1::VERDICT_MORE_THREADS) FillResize(options, advice);
  }
  return response;
}

}  // namespace sluice
