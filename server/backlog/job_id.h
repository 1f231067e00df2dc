#pragma once

#include <optional>
#include <string>

#include "server/store/stored_job.h"

namespace sluice {

// A stored job's id is its sequence number, a dot, and its secret in hexadecimal.
std::string IdOf(const StoredJob& job);
// None if `id` does not have that form.
std::optional<int64_t> SeqOf(absl::string_view id);
int64_t NewSecret();

}  // namespace sluice
