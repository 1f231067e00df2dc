#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "metrics/job_collector.h"
#include "pools/registry.h"
#include "server/config/config.h"
#include "server/control/schedules.h"
#include "server/dispatch/dispatcher.h"

namespace sluice {

// Makes the pools, the routes and the schedules follow a configuration. One thread at a time.
//
// A job keeps its route, and so its handler and its pool. Those that a new configuration leaves
// out are kept until their last job has gone, and are then destroyed here and on no job's thread.
class Rollout {
 public:
  using MakeHandler = std::function<absl::StatusOr<std::unique_ptr<Handler>>(
      const std::string& name, const CategoryConfig&)>;

  Rollout(Registry& pools, Dispatcher& dispatcher, Schedules& schedules, JobCollector& jobs,
          MakeHandler make_handler)
      : pools_(pools),
        dispatcher_(dispatcher),
        schedules_(schedules),
        jobs_(jobs),
        make_handler_(std::move(make_handler)) {}

  // Why Apply would fail for a configuration that is valid in itself.
  absl::Status Check(const Config& config) const;
  absl::Status Apply(const Config& config);
  // Destroys what no job uses any longer. True if some is left for later.
  bool Sweep();

 private:
  absl::StatusOr<std::shared_ptr<Handler>> HandlerFor(const std::string& name,
                                                      CategoryConfig category);
  std::shared_ptr<const Route> RouteFor(const std::string& name, const CategoryConfig& category,
                                        std::shared_ptr<Handler> handler);

  Registry& pools_;
  Dispatcher& dispatcher_;
  Schedules& schedules_;
  JobCollector& jobs_;
  const MakeHandler make_handler_;

  std::map<std::string, PoolOptions> options_;  // Of the pools in the configuration.
  std::map<std::string, std::shared_ptr<const Route>> routes_;
  std::vector<std::shared_ptr<const Route>> retired_;
};

}  // namespace sluice
