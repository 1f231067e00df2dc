#include "server/api/replicas.h"

#include "server/api/pools.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"

namespace sluice {
namespace {

constexpr size_t kLargestListing = (size_t{4} << 20) - 64;

const char* NameOf(Health::State state) {
  if (state == Health::State::kServing) return "serving";
  return state == Health::State::kWarming ? "warming" : "draining";
}

}  // namespace

v1::Replica DescribeReplica(const Backend& backend) {
  const std::shared_ptr<const Live> live = backend.control.live();
  v1::Replica replica = backend.identity;
  ToProto(WallTime(std::chrono::system_clock::now()), replica.mutable_seen_time());
  replica.set_name(live->config->node_name);
  replica.set_version(live->version);
  replica.set_file(live->file_mark);
  replica.set_state(NameOf(backend.health.state));
  DescribePools(backend, backend.pools.pools(), *replica.mutable_pools());
  for (v1::PoolStatus& pool : *replica.mutable_pools()) {
    pool.clear_settings();
    replica.set_running(replica.running() + pool.running());
    replica.set_queue(replica.queue() + pool.queue());
  }
  return replica;
}

absl::StatusOr<v1::ListReplicasResponse> ListReplicas(const Backend& backend,
                                                      const Asker& /*asker*/,
                                                      const v1::ListReplicasRequest& request) {
  SLUICE_RETURN_IF_ERROR(CheckPattern(request.pools()));
  v1::ListReplicasResponse response;
  *response.add_replicas() = DescribeReplica(backend);
  if (backend.group != nullptr) {
    SLUICE_ASSIGN_OR_RETURN(all, backend.group->Replicas());
    for (v1::Replica& other : all) {
      if (other.id() != backend.identity.id()) *response.add_replicas() = std::move(other);
    }
  }
  for (v1::Replica& replica : *response.mutable_replicas()) {
    auto& pools = *replica.mutable_pools();
    pools.erase(std::remove_if(pools.begin(), pools.end(),
                               [&](const v1::PoolStatus& pool) {
                                 return request.pools().empty() ||
                                        !MatchesPattern(request.pools(), pool.name());
                               }),
                pools.end());
  }
  if (response.ByteSizeLong() <= kLargestListing) return response;
  return absl::OutOfRangeError(
      "the replicas have too many pools for one reply; give a narrower pattern");
}

}  // namespace sluice
