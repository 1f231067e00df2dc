#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "metrics/job_collector.h"
#include "pools/mutex.h"
#include "pools/registry.h"
#include "server/config/config.h"
#include "server/dispatch/dispatcher.h"
#include "server/process/watchdog.h"

namespace sluice {

// Owns the live configuration. Start-up and every later change go through one Apply, which
// checks all of it before it changes anything. Any thread may call it; changes take turns.
class Control {
 public:
  struct Resized {
    int concurrency_before = 0;
    PoolSnapshot pool;
    uint64_t version = 0;
  };

  Control(Registry& pools, Dispatcher& dispatcher, JobCollector& jobs, Watchdog& watchdog)
      : pools_(pools), dispatcher_(dispatcher), jobs_(jobs), watchdog_(watchdog) {}

  absl::Status Start(Config config);

  // Sets `size` on a fixed pool and `core` on the others, and `max` in the same step.
  absl::StatusOr<Resized> Resize(const std::string& pool, std::optional<int> core,
                                 std::optional<int> max);

 private:
  absl::Status Apply(Config config) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::shared_ptr<const Route> MakeRoute(const std::string& name, const CategoryConfig& category);

  Registry& pools_;
  Dispatcher& dispatcher_;
  JobCollector& jobs_;
  Watchdog& watchdog_;

  Mutex mutex_;
  Config config_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sluice
