#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "metrics/job_collector.h"
#include "pools/registry.h"
#include "server/config/config.h"
#include "server/control/schedules.h"
#include "server/dispatch/dispatcher.h"
#include "server/process/watchdog.h"

namespace sluice {

// Makes the pools, the routes and the schedules follow a configuration. One thread at a time.
//
// A job keeps its route, and so its handler and its pool. Those that a new configuration leaves
// out are kept until their last job has gone, and are then destroyed here and on no job's thread.
class Rollout {
 public:
  Rollout(Registry& pools, Dispatcher& dispatcher, Schedules& schedules, JobCollector& jobs,
          Watchdog& watchdog)
      : pools_(pools),
        dispatcher_(dispatcher),
        schedules_(schedules),
        jobs_(jobs),
        watchdog_(watchdog) {}

  // Why Apply would fail for a configuration that is valid in itself.
  absl::Status Check(const Config& config) const;
  absl::Status Apply(const Config& config);
  // Destroys what no job uses any longer. True if some is left for later.
  bool Sweep();

 private:
  std::shared_ptr<const Route> MakeRoute(const std::string& name, const CategoryConfig& category);

  Registry& pools_;
  Dispatcher& dispatcher_;
  Schedules& schedules_;
  JobCollector& jobs_;
  Watchdog& watchdog_;

  std::map<std::string, PoolOptions> options_;  // Of the pools in the configuration.
  std::map<std::string, std::shared_ptr<const Route>> routes_;
  std::vector<std::shared_ptr<const Route>> retired_;
};

}  // namespace sluice
