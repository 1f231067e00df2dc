#pragma once

#include <prometheus/collectable.h>

#include <map>
#include <string>
#include <vector>

#include "pools/mutex.h"
#include "pools/scheduler.h"

namespace sluice {

// The families `sluice_schedule_*`. Counts outlive any change of configuration.
class ScheduleCollector final : public prometheus::Collectable {
 public:
  // The reference is valid for as long as the collector.
  ScheduleCounts& ForSchedule(const std::string& name);
  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  mutable Mutex mutex_;
  std::map<std::string, ScheduleCounts> schedules_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sluice
