#pragma once

#include "absl/status/statusor.h"
#include "server/api/api.h"
#include "sluice/v1/admin.pb.h"

// The methods of AdminService. admin.proto describes them.
namespace sluice {

absl::StatusOr<v1::ListPoolsResponse> ListPools(const Backend& backend,
                                                const v1::ListPoolsRequest& request);
absl::StatusOr<v1::UpdateCorePoolSizeResponse> UpdateCorePoolSize(
    const Backend& backend, const v1::UpdateCorePoolSizeRequest& request);

}  // namespace sluice
