#pragma once

#include "absl/status/statusor.h"
#include "server/api/api.h"
#include "sluice/v1/admin.pb.h"

namespace sluice {

// admin.proto describes it. It blocks for the interval.
absl::StatusOr<v1::ListThreadsResponse> ListThreads(const Backend& backend, const Asker& asker,
                                                    const v1::ListThreadsRequest& request);

}  // namespace sluice
