#include "server/dispatch/routes.h"

#include "absl/strings/strip.h"

namespace sluice {

void Routes::Add(std::shared_ptr<const Route> route) {
  absl::string_view name = route->category;
  const bool is_prefix = absl::ConsumeSuffix(&name, "*");
  if (is_prefix) prefix_lengths_.insert(name.size());
  (is_prefix ? by_prefix_ : exact_)[name] = std::move(route);
}

std::shared_ptr<const Route> Routes::Match(absl::string_view category) const {
  if (const auto entry = exact_.find(category); entry != exact_.end()) return entry->second;
  for (const size_t length : prefix_lengths_) {
    if (length > category.size()) continue;
    const auto entry = by_prefix_.find(category.substr(0, length));
    if (entry != by_prefix_.end()) return entry->second;
  }
  return nullptr;
}

}  // namespace sluice
