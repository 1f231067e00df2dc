#pragma once

#include <memory>
#include <set>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "metrics/job_collector.h"
#include "pools/pool.h"
#include "server/base/log.h"
#include "server/config/config.h"
#include "server/handlers/handler.h"

namespace sluice {

// Where the jobs of one configured category go. A job keeps its route until it ends.
struct Route {
  const std::string category;  // As configured, such as `order.*`.
  const CategoryConfig config;
  Pool& pool;
  OutcomeCounts& outcomes;
  const std::shared_ptr<Handler> handler;
  const Batcher batcher;
  mutable LogThrottle refusal_log;
  mutable LogThrottle failure_log;
};

// One version of the routing table. It does not change once it is published.
class Routes {
 public:
  void Add(std::shared_ptr<const Route> route);

  // The route for a caller's category: an exact name, or else the longest prefix. Null if none.
  std::shared_ptr<const Route> Match(absl::string_view category) const;
  // A route for some method of a gRPC service, such as `shop.Catalog`. Null if none.
  std::shared_ptr<const Route> MatchService(absl::string_view service) const;
  // True when every handler is.
  bool IsWarm() const;

 private:
  using Map = absl::flat_hash_map<std::string, std::shared_ptr<const Route>>;

  Map exact_;
  Map by_prefix_;
  Map by_service_;
  std::set<size_t, std::greater<>> prefix_lengths_;
};

}  // namespace sluice
