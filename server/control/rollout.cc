#include "server/control/rollout.h"

#include <algorithm>

#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/config/pool_settings.h"

namespace sluice {

absl::Status Rollout::Check(const Config& config) const {
  for (const auto& pool : pools_.pools()) {
    const auto wanted = config.pools.find(pool->name());
    if (wanted == config.pools.end() || (wanted->second.type() == "direct") == pool->is_direct()) {
      continue;
    }
    return absl::FailedPreconditionError(
        "pool " + Quote(pool->name()) +
        " cannot change to or from the type direct; add another, and move its categories");
  }
  return absl::OkStatus();
}

absl::Status Rollout::Apply(const Config& config) {
  // These come first, because making one can fail. They start nothing until they follow a pool.
  std::map<std::string, std::shared_ptr<Handler>> handlers;
  for (const auto& [name, category] : config.categories) {
    SLUICE_ASSIGN_OR_RETURN(handler, HandlerFor(name, category));
    handlers[name] = std::move(handler);
  }

  std::map<std::string, PoolOptions> options;
  for (const auto& [name, settings] : config.pools) {
    const PoolOptions& wanted = options[name] = *ResolvePool(settings, config.processors);
    Pool* pool = pools_.Find(name);
    SLUICE_RETURN_IF_ERROR(pool != nullptr ? pool->Reconfigure(wanted)
                                           : pools_.Add(name, wanted).status());
  }
  for (auto& [name, old] : options_) {
    if (options.contains(name) || !std::exchange(old.paused, false)) continue;
    SLUICE_RETURN_IF_ERROR(pools_.Find(name)->Reconfigure(old));  // Or it would never drain.
  }
  options_ = std::move(options);

  std::map<std::string, std::shared_ptr<const Route>> routes;
  auto table = std::make_shared<Routes>();
  for (const auto& [name, category] : config.categories) {
    handlers[name]->Follow(options_[category.pool]);
    table->Add(routes[name] = RouteFor(name, category, handlers[name]));
  }
  for (auto& [name, route] : std::exchange(routes_, std::move(routes))) {
    retired_.push_back(std::move(route));
  }
  dispatcher_.Publish(std::move(table));
  schedules_.Apply(config.schedules);
  return absl::OkStatus();
}

bool Rollout::Sweep() {
  std::erase_if(retired_, [](const auto& route) { return route.use_count() == 1; });
  for (const auto& pool : pools_.pools()) {
    const auto leads_here = [&](const auto& route) { return &route->pool == pool.get(); };
    if (options_.contains(pool->name()) ||
        std::any_of(retired_.begin(), retired_.end(), leads_here)) {
      continue;
    }
    pools_.Remove(pool->name());
  }
  return !retired_.empty();
}

// A category that only moves to another pool keeps its handler, and so its warm workers.
absl::StatusOr<std::shared_ptr<Handler>> Rollout::HandlerFor(const std::string& name,
                                                             CategoryConfig category) {
  if (const auto old = routes_.find(name); old != routes_.end()) {
    category.pool = old->second->config.pool;
    if (category == old->second->config) return old->second->handler;
  }
  return make_handler_(name, category);
}

std::shared_ptr<const Route> Rollout::RouteFor(const std::string& name,
                                               const CategoryConfig& category,
                                               std::shared_ptr<Handler> handler) {
  const auto old = routes_.find(name);
  if (old != routes_.end() && old->second->config == category) return routes_.extract(old).mapped();
  return std::shared_ptr<const Route>(
      new Route{.category = name,
                .config = category,
                .pool = *pools_.Find(category.pool),
                .outcomes = jobs_.ForCategory(name),
                .handler = std::move(handler),
                .batcher = {category.batch_size, &Ticket::RunBatch}});
}

}  // namespace sluice
