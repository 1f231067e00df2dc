#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "server/base/units.h"
#include "server/config/json.h"

namespace sluice::cli {

// Writes all of `bytes` to standard output now. A full disk is an error, not a short result.
absl::Status Print(absl::string_view bytes);

// As Print, with a last newline on a terminal so that the prompt starts on a line of its own. A
// pipe or a file gets the exact bytes.
absl::Status PrintResult(absl::string_view result);

// Writes one line to standard error, after the program's name.
void Complain(absl::string_view message);

// Columns that line up. `alignment` has an `l` or an `r` for each.
using Rows = std::vector<std::vector<std::string>>;
std::string Table(const Rows& rows, absl::string_view alignment);

}  // namespace sluice::cli
