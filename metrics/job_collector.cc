#include "metrics/job_collector.h"

#include "metrics/family.h"

namespace sluice {

OutcomeCounts& JobCollector::ForCategory(const std::string& category) {
  MutexLock lock(mutex_);
  return categories_[category];
}

std::vector<prometheus::MetricFamily> JobCollector::Collect() const {
  prometheus::MetricFamily family{"sluice_jobs_total", "Jobs that have ended, by category.",
                                  prometheus::MetricType::Counter};
  MutexLock lock(mutex_);
  for (const auto& [category, outcomes] : categories_) {
    for (size_t i = 0; i < kOutcomeNames.size(); ++i) {
      AddSeries(family, {{"category", category}, {"outcome", std::string(kOutcomeNames[i])}},
                static_cast<double>(outcomes.counts_[i].load(std::memory_order_relaxed)));
    }
  }
  return {std::move(family)};
}

}  // namespace sluice
