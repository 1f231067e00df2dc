#include "server/api/changes.h"

#include "server/api/page_size.h"
#include "server/api/pools.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/base/units.h"
#include "server/config/pool_settings.h"
#include "server/control/edits.h"

namespace sluice {
namespace {

constexpr int kUsualChangesInAPage = 20;

template <typename Response>
Response Reply(const v1::Receipt& receipt) {
  Response response;
  *response.mutable_receipt() = receipt;
  return response;
}

// Fills in the status that `place` gives, if the pool exists.
void DescribePool(const Backend& backend, const std::string& name, auto place) {
  for (const auto& pool : backend.pools.pools()) {
    if (pool->name() == name) Describe(pool->Snapshot(), *backend.control.live()->config, *place());
  }
}

}  // namespace

absl::StatusOr<v1::UpdateCorePoolSizeResponse> UpdateCorePoolSize(
    const Backend& backend, const Asker& asker, const v1::UpdateCorePoolSizeRequest& request) {
  int concurrency_before = 0;
  const auto edit = [&](Config& config) {
    if (Pool* pool = backend.pools.Find(request.pool())) {
      concurrency_before = pool->Snapshot().options.concurrency();
    }
    return EditSize(request, config);
  };
  Control::Order order{asker.caller.name, "resize"};
  if (request.has_core_pool_size())
    order.named = {{request.pool(), "core"}, {request.pool(), "size"}};
  if (request.has_max_pool_size()) order.named.emplace_back(request.pool(), "max");
  SLUICE_ASSIGN_OR_RETURN(receipt, backend.control.Change(order, edit));
  auto response = Reply<v1::UpdateCorePoolSizeResponse>(receipt);
  DescribePool(backend, request.pool(), [&] { return response.mutable_pool(); });
  response.set_concurrency_before(concurrency_before);
  response.set_concurrency_after(response.pool().concurrency());
  response.set_version(receipt.change().version());
  return response;
}

absl::StatusOr<v1::UpdatePoolsResponse> UpdatePools(const Backend& backend, const Asker& asker,
                                                    const v1::UpdatePoolsRequest& request) {
  Control::Order order{asker.caller.name, "update", request.dry_run()};
  if (request.has_expected_version()) order.expected_version = request.expected_version();
  for (const v1::PoolUpdate& update : request.updates()) {
    for (const std::string& field : PoolFieldNames()) {
      if (update.texts().contains(field) || !GetPoolField(update.settings(), field).empty())
        order.named.emplace_back(update.name(), field);
    }
  }
  if (request.has_revert_after()) {
    order.revert_after = FromProto(request.revert_after());
    if (order.revert_after <= Duration::zero() || order.revert_after == kForever) {
      return absl::InvalidArgumentError("revert_after must be more than 0, and ten years at most");
    }
  }
  SLUICE_ASSIGN_OR_RETURN(receipt, backend.control.Change(order, [&](Config& config) {
    return EditPools(request, config);
  }));
  auto response = Reply<v1::UpdatePoolsResponse>(receipt);
  response.set_version(receipt.change().version());
  for (const v1::PoolUpdate& update : request.updates()) {
    DescribePool(backend, update.name(), [&] { return response.add_pools(); });
  }
  return response;
}

absl::StatusOr<v1::ConfirmChangeResponse> ConfirmChange(const Backend& backend, const Asker& asker,
                                                        const v1::ConfirmChangeRequest& request) {
  SLUICE_ASSIGN_OR_RETURN(receipt, backend.control.Confirm(asker.caller.name, request.version()));
  return Reply<v1::ConfirmChangeResponse>(receipt);
}

absl::StatusOr<v1::ResetPoolsResponse> ResetPools(const Backend& backend, const Asker& asker,
                                                  const v1::ResetPoolsRequest& request) {
  SLUICE_ASSIGN_OR_RETURN(pools, MatchPools(backend.pools, request.pattern()));
  SLUICE_ASSIGN_OR_RETURN(
      receipt,
      backend.control.Reset({asker.caller.name, "reset", request.dry_run()}, request.pattern()));
  if (pools.empty() && receipt.change().differences().empty()) {
    return absl::NotFoundError("no pool matches " + Quote(request.pattern()));
  }
  return Reply<v1::ResetPoolsResponse>(receipt);
}

absl::StatusOr<v1::ReloadResponse> Reload(const Backend& backend, const Asker& asker,
                                          const v1::ReloadRequest& request) {
  SLUICE_ASSIGN_OR_RETURN(receipt,
                          backend.control.Reload({asker.caller.name, "reload", request.dry_run()}));
  return Reply<v1::ReloadResponse>(receipt);
}

absl::StatusOr<v1::ListChangesResponse> ListChanges(const Backend& backend, const Asker& /*asker*/,
                                                    const v1::ListChangesRequest& request) {
  SLUICE_ASSIGN_OR_RETURN(limit, PageSize("page_size", request.page_size(), kUsualChangesInAPage));
  return backend.journal.List(request.before_version(), limit);
}

}  // namespace sluice
