#include "pools/registry.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace sluice {

// All pools end before any is destroyed, because one pool's task may submit to another.
Registry::~Registry() {
  Shutdown();
  AwaitTermination();
}

absl::StatusOr<Pool*> Registry::Add(const std::string& name, const PoolOptions& options) {
  auto pool = Pool::Create(name, options, timers_);
  if (!pool.ok()) return pool.status();
  MutexLock lock(mutex_);
  if (shut_down_) return absl::UnavailableError("the pools are shut down");
  const auto [entry, added] = pools_.try_emplace(name, std::move(*pool));
  if (!added) return absl::AlreadyExistsError(absl::StrCat("pool '", name, "' exists already"));
  return entry->second.get();
}

Pool* Registry::Find(absl::string_view name) const {
  MutexLock lock(mutex_);
  const auto entry = pools_.find(name);
  return entry == pools_.end() ? nullptr : entry->second.get();
}

void Registry::Remove(absl::string_view name) {
  for (const auto& pool : pools()) {
    if (pool->name() != name) continue;
    pool->Shutdown();
    pool->AwaitTermination();
    MutexLock lock(mutex_);
    pools_.erase(pool->name());
  }
}

std::vector<std::shared_ptr<Pool>> Registry::pools() const {
  MutexLock lock(mutex_);
  std::vector<std::shared_ptr<Pool>> pools;
  pools.reserve(pools_.size());
  for (const auto& [name, pool] : pools_) pools.push_back(pool);
  return pools;
}

std::vector<PoolSnapshot> Registry::Snapshot() const {
  std::vector<PoolSnapshot> snapshots;
  for (const auto& pool : pools()) snapshots.push_back(pool->Snapshot());
  return snapshots;
}

void Registry::Shutdown() {
  {
    MutexLock lock(mutex_);
    shut_down_ = true;
  }
  for (const auto& pool : pools()) pool->Shutdown();
}

void Registry::Abort() {
  Shutdown();
  for (const auto& pool : pools()) pool->Abort();
}

bool Registry::AwaitTermination(TimePoint until) const {
  const std::vector<std::shared_ptr<Pool>> all = pools();
  return std::all_of(all.begin(), all.end(),
                     [until](const auto& pool) { return pool->AwaitTermination(until); });
}

}  // namespace sluice
