#pragma once

#include <prometheus/collectable.h>

#include <vector>

#include "pools/registry.h"

namespace sluice {

// The `sluice_pool_*` families. Each pool's series all come from one snapshot of it.
class PoolCollector final : public prometheus::Collectable {
 public:
  explicit PoolCollector(const Registry& registry) : registry_(registry) {}
  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  const Registry& registry_;
};

}  // namespace sluice
