#pragma once

#include <prometheus/collectable.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "pools/snapshot.h"

namespace sluice {

// The stored jobs, and the store that keeps them.
struct BacklogSnapshot {
  struct Category {
    int64_t due = 0;
    int64_t delayed = 0;
    int64_t behind_key = 0;
    int64_t running = 0;
    int64_t succeeded = 0;
    int64_t failed = 0;
    int64_t cancelled = 0;
    Duration oldest_due{};
    uint64_t retries = 0;
    uint64_t dead_letters = 0;
  };

  std::map<std::string, Category> categories;  // The configured ones.
  std::map<std::string, int64_t> due_by_pool;
  int64_t unrouted = 0;
  int64_t bytes = 0;
  bool up = true;
  Histogram commits;
};

class BacklogCollector final : public prometheus::Collectable {
 public:
  explicit BacklogCollector(std::function<BacklogSnapshot()> snapshot)
      : snapshot_(std::move(snapshot)) {}
  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  const std::function<BacklogSnapshot()> snapshot_;
};

}  // namespace sluice
