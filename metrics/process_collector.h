#pragma once

#include <prometheus/collectable.h>

#include <chrono>
#include <vector>

namespace sluice {

// The `process_*` families that Prometheus's own client libraries export. Make it at start-up.
class ProcessCollector final : public prometheus::Collectable {
 public:
  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  const std::chrono::system_clock::time_point start_ = std::chrono::system_clock::now();
};

}  // namespace sluice
