#include "server/control/differences.h"

#include <algorithm>
#include <climits>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/base/units.h"
#include "server/config/pool_settings.h"

namespace sluice {
namespace {

v1::Difference Setting(const std::string& pool, const std::string& category,
                       const std::string& field) {
  v1::Difference setting;
  setting.set_pool(pool);
  setting.set_category(category);
  setting.set_field(field);
  return setting;
}

std::set<std::string> KeysOfBoth(const auto& a, const auto& b) {
  std::set<std::string> keys;
  for (const auto* map : {&a, &b}) {
    for (const auto& entry : *map) keys.insert(entry.first);
  }
  return keys;
}

absl::Status Set(const Differences& differences, bool after, Config& config) {
  for (const v1::Difference& setting : differences) {
    const std::string& value = after ? setting.after() : setting.before();
    if (!setting.pool().empty()) {
      SLUICE_RETURN_IF_ERROR(SetPoolField(config.pools[setting.pool()], setting.field(), value));
    } else if (config.categories.contains(setting.category())) {
      config.categories[setting.category()].pool = value;
    }
  }
  std::erase_if(config.pools, [](const auto& pool) { return !pool.second.has_type(); });
  return absl::OkStatus();
}

// Drops the overrides that are to blame for one fault in `config`. False if it has none.
bool DropFaulty(const Config& config, Differences& overrides) {
  const auto drop_pool = [&](const std::string& name) {
    return std::erase_if(overrides, [&](const auto& other) { return other.pool() == name; }) > 0;
  };
  for (const auto& [name, settings] : config.pools) {
    if (ResolvePool(settings, config.processors).ok()) continue;
    for (auto suspect = overrides.begin(); suspect != overrides.end(); ++suspect) {
      v1::PoolSettings without = settings;
      if (suspect->pool() != name || suspect->field() == "type" ||
          !SetPoolField(without, suspect->field(), suspect->before()).ok() ||
          !ResolvePool(without, config.processors).ok()) {
        continue;
      }
      overrides.erase(suspect);
      return true;
    }
    const auto all_but_the_pause = [&name = name](const auto& other) {
      return other.pool() == name && other.field() != "paused";
    };
    return std::erase_if(overrides, all_but_the_pause) > 0 || drop_pool(name);
  }
  for (const auto& entry : config.categories) {
    if (config.CheckRoute(entry.second).ok()) continue;
    const auto moves_it = [&](const auto& other) { return other.category() == entry.first; };
    return std::erase_if(overrides, moves_it) > 0 || drop_pool(entry.second.pool);
  }
  if (config.pools.size() <= kMaxPools &&
      config.MostThreads() <= config.max_threads.value_or(INT_MAX)) {
    return false;
  }
  const auto is_a_size = [](const auto& other) {
    return other.field() == "size" || other.field() == "core" || other.field() == "max";
  };
  const auto is_a_type = [](const auto& other) { return other.field() == "type"; };
  return std::erase_if(overrides, is_a_size) > 0 || std::erase_if(overrides, is_a_type) > 0;
}

// What the history may show of the settings outside pools and categories, by name.
std::map<std::string, std::string> OtherValues(const Config& config) {
  const auto roles = [](const std::set<Role>& held) {
    return absl::StrCat("[",
                        absl::StrJoin(held, ", ",
                                      [](std::string* out, Role role) {
                                        absl::StrAppend(out, kRoleNames[Index(role)]);
                                      }),
                        "]");
  };
  std::map<std::string, std::string> values = {
      {"processors", absl::StrCat(config.processors)},
      {"retention", FormatDuration(config.backlog.retention)},
      {"max_backlog", absl::StrCat(config.backlog.max_jobs)},
      {"max_store_size", FormatBytes(config.backlog.max_bytes)},
      {"http_hosts", absl::StrJoin(config.http_hosts, ", ")},
      {"node_name", config.node_name},
      {"shutdown_delay", FormatDuration(config.shutdown_delay)},
      {"shutdown_grace", FormatDuration(config.shutdown_grace)},
      {"auth.anonymous", roles(config.auth ? config.auth->anonymous
                                           : std::set{Role::kSubmit, Role::kRead, Role::kAdmin})}};
  if (config.max_threads) values["max_threads"] = absl::StrCat(*config.max_threads);
  if (!config.auth) return values;
  for (const auto& [caller, tokens, certificate] : config.auth->callers) {
    std::string& text = values["auth.callers." + caller.name] = roles(caller.roles);
    if (caller.categories) absl::StrAppend(&text, " for ", absl::StrJoin(*caller.categories, ","));
    for (const Digest& token : tokens) {
      absl::StrAppend(&text, " token_sha256=", Hex(token).substr(0, 6), "...");
    }
    if (!certificate.empty()) absl::StrAppend(&text, " certificate=", certificate);
  }
  return values;
}

}  // namespace

Differences Compare(const Config& before, const Config& after) {
  Differences differences;
  const auto compare = [&](v1::Difference setting) {
    setting.set_before(ValueIn(before, setting));
    setting.set_after(ValueIn(after, setting));
    if (setting.before() != setting.after()) differences.push_back(std::move(setting));
  };
  for (const std::string& pool : KeysOfBoth(before.pools, after.pools)) {
    for (const std::string& field : PoolFieldNames()) compare(Setting(pool, "", field));
  }
  for (const std::string& category : KeysOfBoth(before.categories, after.categories)) {
    compare(Setting("", category, "pool"));
  }
  return differences;
}

Differences CompareTheRest(const Config& before, const Config& after) {
  Differences differences;
  const auto compare = [&](const auto& a, const auto& b, const std::string& category,
                           const char* field) {
    if (a != b) differences.emplace_back(Setting("", category, field)).set_after("changed");
  };
  for (auto [name, old] : before.categories) {
    const auto now = after.categories.find(name);
    if (now == after.categories.end()) continue;
    old.pool = now->second.pool;
    compare(old, now->second, name, "settings");
  }
  compare(before.schedules, after.schedules, "", "schedules");
  auto old = OtherValues(before);
  auto now = OtherValues(after);
  for (const std::string& key : KeysOfBoth(old, now)) {
    if (old[key] == now[key]) continue;
    v1::Difference& difference = differences.emplace_back(Setting("", "", key));
    difference.set_before(old[key]);
    difference.set_after(now[key]);
  }
  return differences;
}

bool Concerns(const v1::Difference& setting, const std::string& pattern) {
  if (!setting.pool().empty()) return MatchesPattern(pattern, setting.pool());
  return MatchesPattern(pattern, setting.before()) || MatchesPattern(pattern, setting.after());
}

std::string Describe(const v1::Difference& difference) {
  std::string text =
      difference.category().empty() ? difference.pool() : "category " + difference.category();
  absl::StrAppend(&text, text.empty() ? "" : " ", difference.field(), ": ");
  if (difference.before().empty() && difference.after() == "changed" &&
      difference.field() != "pool") {
    return text + "changed";
  }
  const auto shown = [](const std::string& value) { return value.empty() ? "unset" : value; };
  return absl::StrCat(text, shown(difference.before()), " -> ", shown(difference.after()));
}

std::string ValueIn(const Config& config, const v1::Difference& setting) {
  if (const auto pool = config.pools.find(setting.pool()); pool != config.pools.end()) {
    return GetPoolField(pool->second, setting.field());
  }
  const auto category = config.categories.find(setting.category());
  return category == config.categories.end() ? "" : category->second.pool;
}

absl::Status Redo(const Differences& differences, Config& config) {
  return Set(differences, /*after=*/true, config);
}

absl::Status Undo(const Differences& differences, Config& config) {
  return Set(differences, /*after=*/false, config);
}

Config Merge(const Config& file, Differences overrides) {
  const auto outdated = [&](const v1::Difference& setting) {
    v1::PoolSettings scratch;
    return ValueIn(file, setting) != setting.before() ||
           (!setting.pool().empty() &&
            !SetPoolField(scratch, setting.field(), setting.after()).ok());
  };
  // Adding, removing or retyping a pool stands or falls as a whole.
  std::set<std::string> retyped;
  std::set<std::string> touched;
  for (const v1::Difference& setting : overrides) {
    if (setting.field() == "type") retyped.insert(setting.pool());
    if (outdated(setting)) touched.insert(setting.pool());
  }
  std::erase_if(overrides, [&](const v1::Difference& setting) {
    return outdated(setting) ||
           (retyped.contains(setting.pool()) && touched.contains(setting.pool()));
  });
  while (true) {
    Config config = file;
    Redo(overrides, config).IgnoreError();  // Each value has been read above.
    if (!DropFaulty(config, overrides)) return config;
  }
}

}  // namespace sluice
