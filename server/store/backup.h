#pragma once

#include <filesystem>

#include "absl/status/status.h"

namespace sluice {

// Writes a consistent copy of the database in `data_dir` to `target`, which must not exist. A
// server may be using the database meanwhile.
absl::Status BackUp(const std::filesystem::path& data_dir, const std::filesystem::path& target);

}  // namespace sluice
