#pragma once

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"

namespace sluice {

// Moves the SQLite store in `data_dir` to the database at `url`, in one transaction, and then
// renames the file so that no server runs its jobs again. Ids are kept, so the database must have
// no jobs of its own. It is safe to repeat. Returns what it did, as a sentence.
absl::StatusOr<std::string> Migrate(const std::filesystem::path& data_dir, const std::string& url);

}  // namespace sluice
