#pragma once

#include "server/api/api.h"

namespace sluice {

// admin.proto describes these.
absl::StatusOr<v1::ListLoadsResponse> ListLoads(const Backend& backend, const Asker& asker,
                                                const v1::ListLoadsRequest& request);
absl::StatusOr<v1::GetPoolResponse> GetPool(const Backend& backend, const Asker& asker,
                                            const v1::GetPoolRequest& request);
absl::StatusOr<v1::AdvisePoolsResponse> AdvisePools(const Backend& backend, const Asker& asker,
                                                    const v1::AdvisePoolsRequest& request);

}  // namespace sluice
