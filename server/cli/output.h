#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace sluice::cli {

// Writes all of `bytes` to standard output now. A full disk is an error, not a short result.
absl::Status Print(absl::string_view bytes);

// Writes one line to standard error, after the program's name.
void Complain(absl::string_view message);

// Columns that line up. The first `text_columns` are set to the left and the rest to the right.
std::string Table(const std::vector<std::vector<std::string>>& rows, size_t text_columns);

// With the field names of the .proto file, and zeros written out.
std::string Json(const google::protobuf::Message& message);

}  // namespace sluice::cli
