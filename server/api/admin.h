#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "server/api/api.h"
#include "sluice/v1/admin.pb.h"

namespace sluice {

// The pools whose names match a shell pattern, in order of name. An empty pattern matches all.
absl::StatusOr<std::vector<Pool*>> MatchPools(const Registry& pools, const std::string& pattern);

// admin.proto describes these.
absl::StatusOr<v1::ListPoolsResponse> ListPools(const Backend& backend, const Asker& asker,
                                                const v1::ListPoolsRequest& request);
absl::StatusOr<v1::UpdateCorePoolSizeResponse> UpdateCorePoolSize(
    const Backend& backend, const Asker& asker, const v1::UpdateCorePoolSizeRequest& request);

}  // namespace sluice
