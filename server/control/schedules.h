#pragma once

#include <map>
#include <memory>
#include <string>

#include "metrics/schedule_collector.h"
#include "pools/scheduler.h"
#include "server/config/config.h"
#include "server/control/shared_schedules.h"
#include "server/dispatch/dispatcher.h"

namespace sluice {

// Offers the jobs of the configured schedules to the dispatcher, as any caller would.
class Schedules final : private Origin {
 public:
  // With a `group`, each tick fires on one of its replicas.
  Schedules(Timers& timers, Dispatcher& dispatcher, ScheduleCollector& metrics, GroupStore* group);

  // Makes these the schedules. One that is unchanged keeps its rhythm. One thread at a time.
  void Apply(const std::map<std::string, ScheduleConfig>& schedules);
  // From any thread. Jobs that have been offered are left to their pools.
  void Stop();

 private:
  struct Running {
    ScheduleConfig config;
    Scheduler::Handle handle;
  };

  void Offer(const std::string& name, const ScheduleConfig& config, Scheduler::Done done);
  const Caller& caller() const override { return caller_; }
  std::string peer() const override { return ""; }

  const Caller caller_{.name = kScheduleCaller, .roles = {Role::kSubmit}};
  Dispatcher& dispatcher_;
  ScheduleCollector& metrics_;
  std::map<std::string, Running> running_;
  LogThrottle failure_log_;
  Scheduler scheduler_;
  const std::unique_ptr<SharedSchedules> shared_;
};

}  // namespace sluice
