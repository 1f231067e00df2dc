#pragma once

#include <string>

#include "server/cli/client.h"

namespace sluice::cli {

// Shows the pools that match, worst first, each second until it is interrupted. It outlasts a
// server that has answered once.
absl::Status WatchPools(Client& client, const std::string& pattern);

}  // namespace sluice::cli
