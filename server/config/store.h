#pragma once

#include <string>

#include "server/config/config.h"
#include "server/config/reader.h"

namespace sluice {

// INVALID_ARGUMENT unless libpq would read `url` as it was meant. No error shows a password.
absl::Status CheckStoreUrl(const std::string& url);

void ReadStore(Reader& reader, const Node& node, Config& config);
void ReadLease(Reader& reader, const Node& node, Config& config);

}  // namespace sluice
