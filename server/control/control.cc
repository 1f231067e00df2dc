#include "server/control/control.h"

#include "absl/strings/str_cat.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/config/pool_settings.h"
#include "server/handlers/builtins.h"
#include "server/handlers/command.h"

namespace sluice {
namespace {

absl::Status PoolError(const std::string& name, absl::string_view message) {
  return absl::InvalidArgumentError(absl::StrCat("pool ", Quote(name), ": ", message));
}

absl::Status UnknownPool(const std::string& name, const Config& config) {
  std::vector<absl::string_view> names;
  for (const auto& [known, settings] : config.pools) names.emplace_back(known);
  return absl::NotFoundError(
      absl::StrCat("there is no pool ", Quote(name), "; ", Suggest(name, names)));
}

}  // namespace

absl::Status Control::Start(Config config) {
  MutexLock lock(mutex_);
  return Apply(std::move(config));
}

absl::StatusOr<Control::Resized> Control::Resize(const std::string& pool, std::optional<int> core,
                                                 std::optional<int> max) {
  MutexLock lock(mutex_);
  if (!config_.pools.contains(pool)) return UnknownPool(pool, config_);
  if (!core && !max) return PoolError(pool, "give core_pool_size, max_pool_size or both");

  Config changed = config_;
  v1::PoolSettings& settings = changed.pools[pool];
  SLUICE_ASSIGN_OR_RETURN(before, ResolvePool(settings, config_.processors));
  if (before.type == PoolType::kDirect) {
    return PoolError(pool, "a direct pool has no threads to resize");
  }
  if (before.is_fixed()) {
    if (max && max != core) {
      return PoolError(pool, "a fixed pool has one size, so max cannot differ from it");
    }
    settings.set_size(*core);
  } else {
    settings.set_core(core.value_or(before.core));
    settings.set_max(max.value_or(before.max));
  }
  SLUICE_RETURN_IF_ERROR(Apply(std::move(changed)));
  return Resized{before.concurrency(), pools_.Find(pool)->Snapshot(),
                 dispatcher_.routes()->version()};
}

absl::Status Control::Apply(Config config) {
  std::map<std::string, PoolOptions> resolved;
  for (const auto& [name, settings] : config.pools) {
    const absl::StatusOr<PoolOptions> options = ResolvePool(settings, config.processors);
    if (!options.ok()) return PoolError(name, options.status().message());
    resolved[name] = *options;
  }

  for (const auto& [name, options] : resolved) {
    Pool* pool = pools_.Find(name);
    SLUICE_RETURN_IF_ERROR(pool != nullptr ? pool->Reconfigure(options)
                                           : pools_.Add(name, options).status());
  }
  const std::shared_ptr<const Routes> old = dispatcher_.routes();
  auto routes = std::make_shared<Routes>(old->version() + 1);
  for (const auto& [name, category] : config.categories) {
    std::shared_ptr<const Route> route = old->Configured(name);
    const bool unchanged = route != nullptr && route->config == category;
    routes->Add(unchanged ? std::move(route) : MakeRoute(name, category));
  }
  dispatcher_.Publish(std::move(routes));
  config_ = std::move(config);
  return absl::OkStatus();
}

std::shared_ptr<const Route> Control::MakeRoute(const std::string& name,
                                                const CategoryConfig& category) {
  const auto* command = std::get_if<CommandConfig>(&category.handler);
  return std::shared_ptr<const Route>(new Route{
      .category = name,
      .config = category,
      .pool = *pools_.Find(category.pool),
      .outcomes = jobs_.ForCategory(name),
      .handler = command != nullptr ? MakeCommand(*command, category.max_payload, watchdog_)
                                    : MakeBuiltin(std::get<Builtin>(category.handler))});
}

}  // namespace sluice
