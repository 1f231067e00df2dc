#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "metrics/schedule_collector.h"
#include "server/base/chore.h"
#include "server/config/config.h"
#include "server/store/group_store.h"

namespace sluice {

// Fires each tick of a schedule on one replica of a group: the first to move the tick on in the
// store. As with a Scheduler, a tick that is missed or that comes during a run is skipped and
// counted. Any thread may use it.
class SharedSchedules {
 public:
  using Offer =
      std::function<void(const std::string& name, const ScheduleConfig&, Scheduler::Done)>;

  // Every run must have ended before it is destroyed.
  SharedSchedules(GroupStore& group, Timers& timers, ScheduleCollector& metrics, Offer offer)
      : group_(group),
        metrics_(metrics),
        offer_(std::move(offer)),
        look_("schedules", timers, [this] { Look(); }) {}

  void Apply(const std::map<std::string, ScheduleConfig>& schedules);
  void Stop();

 private:
  using Configs = std::map<std::string, ScheduleConfig>;

  void Look();
  // These return when there may be more to do.
  absl::StatusOr<WallTime> TendAll(const Configs& wanted, const std::set<std::string>& running);
  absl::StatusOr<WallTime> Tend(const std::string& name, const ScheduleConfig& config,
                                GroupStore::Tick tick, bool runs_here);
  void Fire(const std::string& name, const ScheduleConfig& config);

  GroupStore& group_;
  ScheduleCollector& metrics_;
  const Offer offer_;
  Configs added_;  // Look's own.

  Mutex mutex_;
  Configs wanted_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> running_ ABSL_GUARDED_BY(mutex_);
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;

  Chore look_;  // Last, so that it is the first to be destroyed.
};

}  // namespace sluice
