#pragma once

#include <grpcpp/support/string_ref.h>

#include <map>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace sluice {

// What of a call's metadata is forwarded.

using MetadataMap = std::multimap<grpc::string_ref, grpc::string_ref>;

// The `authorization` that holds one of sluice's tokens. Any other is the service's business.
std::optional<absl::string_view> OwnAuthorization(const MetadataMap& metadata);

// INVALID_ARGUMENT for an entry that gRPC receives and yet refuses to send.
absl::Status CheckMetadata(const MetadataMap& metadata);

// Calls `add` with each entry but those, sluice's tokens, and what each hop sets for itself.
void ForwardMetadata(const MetadataMap& metadata,
                     absl::FunctionRef<void(const std::string&, const std::string&)> add);

}  // namespace sluice
