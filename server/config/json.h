#pragma once

#include <google/protobuf/message.h>

#include <string>

#include "absl/status/statusor.h"

namespace sluice {

// With the field names of the .proto file, and zeros written out.
std::string Json(const google::protobuf::Message& message, bool indented = true);

// The serialised message of this type that `json` stands for. An error names the field.
absl::StatusOr<std::string> WireFromJson(const google::protobuf::Descriptor& type,
                                         const std::string& json);

}  // namespace sluice
