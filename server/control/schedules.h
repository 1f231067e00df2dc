#pragma once

#include <map>
#include <string>

#include "metrics/schedule_collector.h"
#include "pools/scheduler.h"
#include "server/config/config.h"
#include "server/dispatch/dispatcher.h"

namespace sluice {

// Offers the jobs of the configured schedules to the dispatcher, as any caller would.
class Schedules final : private Origin {
 public:
  Schedules(Timers& timers, Dispatcher& dispatcher, ScheduleCollector& metrics)
      : dispatcher_(dispatcher), metrics_(metrics), scheduler_(timers) {}

  // Makes these the schedules. One that is unchanged keeps its rhythm. One thread at a time.
  void Apply(const std::map<std::string, ScheduleConfig>& schedules);
  // From any thread. Jobs that have been offered are left to their pools.
  void Stop() { scheduler_.Shutdown(); }

 private:
  struct Running {
    ScheduleConfig config;
    Scheduler::Handle handle;
  };

  const Caller& caller() const override { return caller_; }
  std::string peer() const override { return ""; }

  const Caller caller_{.name = kScheduleCaller, .roles = {Role::kSubmit}};
  Dispatcher& dispatcher_;
  ScheduleCollector& metrics_;
  std::map<std::string, Running> running_;
  Scheduler scheduler_;
};

}  // namespace sluice
