#pragma once

#include <prometheus/collectable.h>

#include <array>
#include <atomic>
#include <map>
#include <string>
#include <vector>

#include "pools/mutex.h"
#include "pools/outcome.h"

namespace sluice {

// How the jobs of one configured category have ended. Any thread may count.
class alignas(64) OutcomeCounts {
 public:
  void Count(Outcome outcome) { counts_[Index(outcome)].fetch_add(1, std::memory_order_relaxed); }

 private:
  friend class JobCollector;
  std::array<std::atomic<uint64_t>, kOutcomeNames.size()> counts_{};
};

// The family `sluice_jobs_total`. Counts outlive any change of configuration.
class JobCollector final : public prometheus::Collectable {
 public:
  // The reference is valid for as long as the collector.
  OutcomeCounts& ForCategory(const std::string& category);
  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  mutable Mutex mutex_;
  std::map<std::string, OutcomeCounts> categories_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sluice
