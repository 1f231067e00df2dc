#pragma once

#include "absl/status/statusor.h"
#include "pools/pool_options.h"
#include "server/config/reader.h"
#include "sluice/v1/admin.pb.h"

namespace sluice {

// Sets the fields that `map` names. Its keys and their kinds come from the message's descriptor.
void ReadPoolSettings(Reader& reader, const Node& map, v1::PoolSettings& settings);

// The names of the fields, and one field as text that the file would take. Text that is empty
// stands for a field that is unset or false.
const std::vector<std::string>& PoolFieldNames();
std::string GetPoolField(const v1::PoolSettings& settings, const std::string& name);
absl::Status SetPoolField(v1::PoolSettings& settings, const std::string& name,
                          const std::string& text);

// Sets the fields of `settings` that `change` has. If that changes the type, the old fields that
// the new type does not have are dropped.
void OverridePool(const v1::PoolSettings& change, v1::PoolSettings& settings);

// Fills in the defaults of the pool's type. INVALID_ARGUMENT for a field that the type does not
// have, or a value out of range.
absl::StatusOr<PoolOptions> ResolvePool(const v1::PoolSettings& settings, int processors);
// The other way: each field of the type but `type` itself.
std::vector<v1::PoolField> DescribeFields(const v1::PoolSettings& given,
                                          const PoolOptions& options);

}  // namespace sluice
