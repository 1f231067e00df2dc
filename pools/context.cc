#include "pools/context.h"

namespace sluice {

std::optional<absl::string_view> Context::Header(absl::string_view name) const {
  for (const auto& [known, value] : headers_) {
    if (known == name) return value;
  }
  return std::nullopt;
}

void Context::SetResponseHeader(std::string name, std::string value) {
  MutexLock lock(mutex_);
  std::erase_if(response_headers_, [&](const auto& header) { return header.first == name; });
  response_headers_.emplace_back(std::move(name), std::move(value));
}

Headers Context::response_headers() const {
  MutexLock lock(mutex_);
  return response_headers_;
}

}  // namespace sluice
