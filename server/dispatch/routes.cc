#include "server/dispatch/routes.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace sluice {

void Routes::Add(std::shared_ptr<const Route> route) {
  absl::string_view name = route->category;
  if (const size_t end = name.find('/', 1); IsMethodName(name) && end != absl::string_view::npos) {
    by_service_.try_emplace(name.substr(1, end - 1), route);
  }
  const bool is_prefix = absl::ConsumeSuffix(&name, "*");
  if (is_prefix) prefix_lengths_.insert(name.size());
  (is_prefix ? by_prefix_ : exact_)[name] = std::move(route);
}

std::shared_ptr<const Route> Routes::Match(absl::string_view category) const {
  const bool is_method = IsMethodName(category);
  if (is_method && IsOwnMethod(category)) return nullptr;
  if (const auto entry = exact_.find(category); entry != exact_.end()) return entry->second;
  for (const size_t length : prefix_lengths_) {
    if (length > category.size() || (length == 0 && is_method)) continue;
    const auto entry = by_prefix_.find(category.substr(0, length));
    if (entry != by_prefix_.end()) return entry->second;
  }
  return nullptr;
}

std::shared_ptr<const Route> Routes::MatchService(absl::string_view service) const {
  if (const auto entry = by_service_.find(service); entry != by_service_.end()) {
    return entry->second;
  }
  return Match(absl::StrCat("/", service, "/"));
}

bool Routes::IsWarm() const {
  const auto is_warm = [](const auto& entry) { return entry.second->handler->is_warm(); };
  return std::all_of(exact_.begin(), exact_.end(), is_warm) &&
         std::all_of(by_prefix_.begin(), by_prefix_.end(), is_warm);
}

}  // namespace sluice
