#pragma once

#include "server/cli/client.h"

namespace sluice::cli {

// Runs `job` with each line of standard input as its payload, and prints the results in order.
absl::Status RunLines(Client& client, const v1::RunRequest& job, Duration deadline);

}  // namespace sluice::cli
