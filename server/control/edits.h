#pragma once

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "server/config/config.h"

namespace sluice {

// These turn a request into the configuration that it asks for, which CheckChange then judges.

// Sets `size` on a fixed pool and `core` on the others, and `max` in the same step.
absl::Status EditSize(const v1::UpdateCorePoolSizeRequest& request, Config& config);
absl::Status EditPools(const v1::UpdatePoolsRequest& request, Config& config);

// Why a server that runs `before` cannot change to `after`.
absl::Status CheckChange(const Config& before, const Config& after);
// FAILED_PRECONDITION if `now` differs from `at_start` in something that only a start applies.
absl::Status CheckNoRestartNeeded(const Config& at_start, bool has_auth, const Config& now);

}  // namespace sluice
