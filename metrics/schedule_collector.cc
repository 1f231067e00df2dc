#include "metrics/schedule_collector.h"

#include "metrics/family.h"

namespace sluice {

ScheduleCounts& ScheduleCollector::ForSchedule(const std::string& name) {
  MutexLock lock(mutex_);
  return schedules_[name];
}

std::vector<prometheus::MetricFamily> ScheduleCollector::Collect() const {
  constexpr auto kCounter = prometheus::MetricType::Counter;
  prometheus::MetricFamily runs{"sluice_schedule_runs_total", "Jobs that a schedule offered.",
                                kCounter};
  prometheus::MetricFamily failures{"sluice_schedule_failures_total",
                                    "Those that were refused or did not succeed.", kCounter};
  prometheus::MetricFamily skipped{"sluice_schedule_skipped_ticks_total",
                                   "Ticks that came during a run, or were missed.", kCounter};
  MutexLock lock(mutex_);
  if (schedules_.empty()) return {};
  for (const auto& [name, counts] : schedules_) {
    AddSeries(failures, {{"schedule", name}}, static_cast<double>(counts.failures));
    AddSeries(runs, {{"schedule", name}}, static_cast<double>(counts.runs));
    AddSeries(skipped, {{"schedule", name}}, static_cast<double>(counts.skipped_ticks));
  }
  return {std::move(runs), std::move(failures), std::move(skipped)};
}

}  // namespace sluice
