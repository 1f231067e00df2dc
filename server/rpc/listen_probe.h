#pragma once

#include "absl/status/status.h"
#include "server/config/address.h"

namespace sluice {

// Says why a server could not listen on `address`. gRPC keeps the cause to itself, and would
// take a Unix socket away from a server that is still running.
absl::Status ProbeListen(const Address& address);

}  // namespace sluice
