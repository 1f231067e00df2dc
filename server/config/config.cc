#include "server/config/config.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "pools/machine.h"
#include "server/base/text.h"
#include "server/config/pool_settings.h"

namespace sluice {

absl::Status CheckName(absl::string_view name) {
  if (IsName(name, "_-.") && name.size() <= kMaxNameBytes) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("a name is 1 to ", kMaxNameBytes, " letters, digits, _, - and ."));
}

int64_t ShareOfMemory(int64_t usual, int parts) {
  constexpr int64_t kMebibyte = 1 << 20;
  static const int64_t available = AvailableMemory();
  return std::clamp(available / parts / kMebibyte * kMebibyte, 8 * kMebibyte, usual);
}

bool IsOwnMethod(absl::string_view name) {
  return absl::StartsWith(name, "/sluice.v1.") || absl::StartsWith(name, "/grpc.health.") ||
         absl::StartsWith(name, "/grpc.reflection.");
}

bool CategoryConfig::never_blocks() const {
  return std::holds_alternative<GrpcConfig>(handler) || handler == HandlerConfig(Builtin::kEcho) ||
         handler == HandlerConfig(Builtin::kSha256);
}

absl::Status Config::CheckRoute(const CategoryConfig& category) const {
  const auto pool = pools.find(category.pool);
  if (pool == pools.end()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "there is no pool ", Quote(category.pool), "; ",
        pools.empty() ? "a file with categories has no default pools, so add it under 'pools'"
                      : SuggestKey(category.pool, pools)));
  }
  if (pool->second.type() != "direct" || category.never_blocks()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(Quote(category.pool),
                   " is a direct pool, which runs jobs on the network threads; "
                   "this handler can block, so give it a pool with threads"));
}

const CategoryConfig* Config::FindCategory(const std::string& name) const {
  const auto entry = FindByPrefix(categories, name);
  return entry == categories.end() ? nullptr : &entry->second;
}

int64_t Config::MostThreads() const {
  int64_t threads = 0;
  for (const auto& [name, settings] : pools) {
    threads += ResolvePool(settings, processors)->concurrency();
  }
  return threads;
}

int64_t Config::LargestPayload() const {
  int64_t largest = kDefaultMaxPayload;
  for (const auto& [name, category] : categories) largest = std::max(largest, category.max_payload);
  return largest;
}

absl::Status Config::CheckExposure() const {
  if (listen.is_local()) return absl::OkStatus();
  std::vector<absl::string_view> missing;
  if (!tls && !allow_plaintext) {
    missing.emplace_back("a 'tls' section (or 'allow_plaintext: true')");
  }
  if (!auth) missing.emplace_back("an 'auth' section, such as 'auth: {anonymous: [submit, read]}'");
  if (missing.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("other machines can reach ", listen.ToString(),
                                                    ", so the configuration needs ",
                                                    absl::StrJoin(missing, " and ")));
}

}  // namespace sluice
