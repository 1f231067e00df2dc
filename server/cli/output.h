#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "pools/clock.h"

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

// To about three figures, such as 250ms or 3m5s.
std::string Roughly(Duration time);

// With the field names of the .proto file, and zeros written out.
std::string Json(const google::protobuf::Message& message);

}  // namespace sluice::cli
