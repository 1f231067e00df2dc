#include "server/backlog/layout.h"

#include "absl/strings/match.h"
#include "server/config/pool_settings.h"

namespace sluice {

Layout::Layout(const Config& config) : settings(config.backlog) {
  constexpr int kSlotsOfADirectPool = 64;
  for (const auto& [name, category] : config.categories) {
    if (!IsMethodName(name)) lanes[name] = {name, category.pool, category.batch_size};
  }
  for (const auto& [name, pool] : config.pools) {
    const PoolOptions options = *ResolvePool(pool, config.processors);
    if (options.type == PoolType::kDirect) {
      slots[name] = kSlotsOfADirectPool;
    } else {
      slots[name] = options.paused ? 0 : options.concurrency();
    }
  }
}

const Layout::Lane* Layout::Find(const std::string& name) const {
  if (const auto lane = FindByPrefix(lanes, name); lane != lanes.end()) return &lane->second;
  if (!absl::EndsWith(name, "*")) return nullptr;
  const std::string prefix = name.substr(0, name.size() - 1);
  const auto narrower = lanes.lower_bound(prefix);
  return narrower != lanes.end() && absl::StartsWith(narrower->first, prefix) ? &narrower->second
                                                                              : nullptr;
}

}  // namespace sluice
