#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "server/api/api.h"
#include "sluice/v1/admin.pb.h"

namespace sluice {

absl::Status CheckPattern(const std::string& pattern);
// The pools whose names match a shell pattern, in order of name. An empty pattern matches all.
absl::StatusOr<std::vector<std::shared_ptr<Pool>>> MatchPools(const Registry& pools,
                                                              const std::string& pattern);

void Describe(const PoolSnapshot& pool, const Config& config, v1::PoolStatus& status);
// Appends each, with its backlog.
void DescribePools(const Backend& backend, const std::vector<std::shared_ptr<Pool>>& pools,
                   google::protobuf::RepeatedPtrField<v1::PoolStatus>& statuses);

// admin.proto describes it.
absl::StatusOr<v1::ListPoolsResponse> ListPools(const Backend& backend, const Asker& asker,
                                                const v1::ListPoolsRequest& request);

}  // namespace sluice
