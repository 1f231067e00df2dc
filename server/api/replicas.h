#pragma once

#include "server/api/api.h"

namespace sluice {

// This server, with all its pools.
v1::Replica DescribeReplica(const Backend& backend);

// admin.proto describes it.
absl::StatusOr<v1::ListReplicasResponse> ListReplicas(const Backend& backend, const Asker& asker,
                                                      const v1::ListReplicasRequest& request);

}  // namespace sluice
