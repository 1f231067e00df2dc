#pragma once

#include "absl/status/statusor.h"
#include "server/api/api.h"
#include "sluice/v1/admin.pb.h"

namespace sluice {

void Describe(const Pool& pool, const TaskSnapshot& task, v1::Task& description);

// The .proto files describe these.
absl::StatusOr<v1::ListTasksResponse> ListTasks(const Backend& backend, const Asker& asker,
                                                const v1::ListTasksRequest& request);
absl::StatusOr<v1::CancelJobResponse> CancelJob(const Backend& backend, const Asker& asker,
                                                const v1::CancelJobRequest& request);

}  // namespace sluice
