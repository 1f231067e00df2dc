#pragma once

#include "absl/status/statusor.h"
#include "server/api/api.h"
#include "sluice/v1/admin.pb.h"

namespace sluice {

// admin.proto describes these. All of them may block.
absl::StatusOr<v1::UpdateCorePoolSizeResponse> UpdateCorePoolSize(
    const Backend& backend, const Asker& asker, const v1::UpdateCorePoolSizeRequest& request);
absl::StatusOr<v1::UpdatePoolsResponse> UpdatePools(const Backend& backend, const Asker& asker,
                                                    const v1::UpdatePoolsRequest& request);
absl::StatusOr<v1::ConfirmChangeResponse> ConfirmChange(const Backend& backend, const Asker& asker,
                                                        const v1::ConfirmChangeRequest& request);
absl::StatusOr<v1::ResetPoolsResponse> ResetPools(const Backend& backend, const Asker& asker,
                                                  const v1::ResetPoolsRequest& request);
absl::StatusOr<v1::ReloadResponse> Reload(const Backend& backend, const Asker& asker,
                                          const v1::ReloadRequest& request);
absl::StatusOr<v1::ListChangesResponse> ListChanges(const Backend& backend, const Asker& asker,
                                                    const v1::ListChangesRequest& request);

}  // namespace sluice
