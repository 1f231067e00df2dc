#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace sluice {

// The whole of a file. An error names it and the cause, and it is one to be larger than `limit`.
absl::StatusOr<std::string> ReadFile(const std::string& path, size_t limit);

}  // namespace sluice
