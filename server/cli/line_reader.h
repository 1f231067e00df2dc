#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace sluice::cli {

// Splits standard input into lines as it arrives. A line ends with LF, CRLF or the end of the
// input, and a UTF-8 byte-order mark is dropped.
class LineReader {
 public:
  bool at_end() const { return at_end_; }

  // Blocks for one piece of input, and returns the lines that it completes, which may be none.
  // They are valid until the next call.
  absl::StatusOr<std::vector<absl::string_view>> Read();

 private:
  std::string buffer_;
  size_t consumed_ = 0;
  bool at_start_ = true;
  bool at_end_ = false;
};

}  // namespace sluice::cli
