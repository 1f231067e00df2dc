#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace sluice::cli {

// Appends the next piece of standard input to `pending`, which holds one unfinished payload.
// False at the end of the input. It is an error for `pending` to grow past any category's limit.
absl::StatusOr<bool> ReadMoreInput(std::string& pending);

// True if reading standard input would not block.
bool InputIsReady();

// All of standard input, as one payload.
absl::StatusOr<std::string> ReadWholeInput();

}  // namespace sluice::cli
