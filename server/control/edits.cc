#include "server/control/edits.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/base/units.h"
#include "server/config/pool_settings.h"

namespace sluice {
namespace {

absl::Status PoolError(const std::string& name, absl::string_view message) {
  return absl::InvalidArgumentError(absl::StrCat("pool ", Quote(name), ": ", message));
}

absl::Status UnknownPool(const std::string& name, const Config& config, const char* or_else = "") {
  return absl::NotFoundError(absl::StrCat("there is no pool ", Quote(name), or_else, "; ",
                                          SuggestKey(name, config.pools)));
}

absl::Status EditPool(const v1::PoolUpdate& update, Config& config) {
  const std::string& name = update.name();
  const bool exists = config.pools.contains(name);
  if (update.remove()) {
    if (!exists) return UnknownPool(name, config);
    if (update.has_settings() || update.unset_size() > 0 || !update.texts().empty()) {
      return PoolError(name, "it cannot be both changed and removed");
    }
    config.pools.erase(name);
    return absl::OkStatus();
  }
  if (!exists && !update.settings().has_type()) {
    return UnknownPool(name, config, ", and adding one takes a type");
  }
  if (const absl::Status valid = CheckName(name); !valid.ok()) {
    return PoolError(name, valid.message());
  }
  if (!v1::PoolSettings::GetReflection()->GetUnknownFields(update.settings()).empty()) {
    return PoolError(name, "the request has a setting that this version of sluice does not know");
  }
  for (const std::string& field : update.unset()) {
    SLUICE_RETURN_IF_ERROR(SetPoolField(config.pools[name], field, ""));
  }
  OverridePool(update.settings(), config.pools[name]);
  for (const auto& [field, text] : update.texts()) {
    SLUICE_RETURN_IF_ERROR(SetPoolField(config.pools[name], field, text));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status EditSize(const v1::UpdateCorePoolSizeRequest& request, Config& config) {
  const std::string& name = request.pool();
  if (!config.pools.contains(name)) return UnknownPool(name, config);
  if (!request.has_core_pool_size() && !request.has_max_pool_size()) {
    return PoolError(name, "give core_pool_size, max_pool_size or both");
  }
  v1::PoolSettings& settings = config.pools[name];
  SLUICE_ASSIGN_OR_RETURN(before, ResolvePool(settings, config.processors));
  if (before.type == PoolType::kDirect) {
    return PoolError(name, "a direct pool has no threads to resize");
  }
  const int core = request.has_core_pool_size() ? request.core_pool_size() : before.core;
  const int max = request.has_max_pool_size() ? request.max_pool_size() : before.max;
  if (before.is_fixed()) {
    if (request.has_max_pool_size() && max != core) {
      return PoolError(name, "a fixed pool has one size, so max cannot differ from it");
    }
    if (core != before.core) settings.set_size(core);
    return absl::OkStatus();
  }
  if (core != before.core) settings.set_core(core);
  if (max != before.max) settings.set_max(max);
  // Where one of the two is unset its default follows the other, and here it must not.
  const absl::StatusOr<PoolOptions> after = ResolvePool(settings, config.processors);
  if (after.ok() && after->core != core) settings.set_core(core);
  if (after.ok() && after->max != max) settings.set_max(max);
  return absl::OkStatus();
}

absl::Status EditPools(const v1::UpdatePoolsRequest& request, Config& config) {
  if (request.updates().empty() && request.moves().empty()) {
    return absl::InvalidArgumentError("the request has no updates and no moves");
  }
  std::set<std::string> seen;
  for (const v1::PoolUpdate& update : request.updates()) {
    if (!seen.insert(update.name()).second) return PoolError(update.name(), "it is named twice");
    SLUICE_RETURN_IF_ERROR(EditPool(update, config));
  }
  for (const v1::CategoryMove& move : request.moves()) {
    const auto category = config.categories.find(move.category());
    if (category == config.categories.end()) {
      return absl::NotFoundError(absl::StrCat("there is no category ", Quote(move.category()), "; ",
                                              SuggestKey(move.category(), config.categories)));
    }
    category->second.pool = move.pool();
  }
  return absl::OkStatus();
}

absl::Status CheckChange(const Config& before, const Config& after) {
  if (after.pools.size() > kMaxPools) {
    return absl::InvalidArgumentError(absl::StrCat("there would be ", after.pools.size(),
                                                   " pools, and the limit is ", kMaxPools));
  }
  for (const auto& [name, settings] : after.pools) {
    const absl::Status valid = ResolvePool(settings, after.processors).status();
    if (!valid.ok()) return PoolError(name, valid.message());
  }
  for (const auto& [name, category] : after.categories) {
    if (before.pools.contains(category.pool) && !after.pools.contains(category.pool)) {
      return PoolError(category.pool,
                       "the category " + Quote(name) + " uses it; move that in the same change");
    }
    const absl::Status valid = after.CheckRoute(category);
    if (!valid.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat("category ", Quote(name), ": ", valid.message()));
    }
  }
  if (after.max_threads && after.MostThreads() > *after.max_threads) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the pools could then have ", after.MostThreads(), " threads at once, and max_threads is ",
        *after.max_threads, "; shrink another in the same change"));
  }
  return absl::OkStatus();
}

absl::Status CheckNoRestartNeeded(const Config& at_start, bool has_auth, const Config& now) {
  std::vector<std::string> changed;
  const auto compare = [&](auto member, const char* key) {
    if (at_start.*member != now.*member) changed.emplace_back(key);
  };
  compare(&Config::listen, "listen");
  compare(&Config::http, "http");
  compare(&Config::data_dir, "data_dir");
  if (at_start.store != now.store || at_start.store_url != now.store_url)
    changed.emplace_back("store");
  compare(&Config::lease, "lease");
  compare(&Config::tls, "tls");
  compare(&Config::limits, "limits");
  // A file that was cut short must not give everyone every role.
  if (has_auth && !now.auth) changed.emplace_back("from an auth section to none");
  if (now.io_threads_given || at_start.io_threads_given) compare(&Config::io_threads, "io_threads");
  if (const int64_t most = at_start.LargestPayload() + kPayloadHeadroom;
      now.LargestPayload() > most) {
    changed.push_back("a max_payload above " + FormatBytes(most));
  }
  if (changed.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("only a restart can change ", absl::StrJoin(changed, " and ")));
}

}  // namespace sluice
