#include "server/cli/line_reader.h"

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "server/base/status_macros.h"
#include "server/cli/input.h"

namespace sluice::cli {

absl::StatusOr<std::vector<absl::string_view>> LineReader::Read() {
  buffer_.erase(0, std::exchange(consumed_, 0));
  const size_t old_size = buffer_.size();
  SLUICE_ASSIGN_OR_RETURN(more, ReadMoreInput(buffer_));
  at_end_ = !more;
  std::vector<absl::string_view> lines;
  absl::string_view text = buffer_;
  if (more) {
    const size_t last_newline = text.substr(old_size).rfind('\n');
    if (last_newline == absl::string_view::npos) return lines;
    text = text.substr(0, old_size + last_newline);
    consumed_ = text.size() + 1;
  }
  if (std::exchange(at_start_, false)) {
    absl::ConsumePrefix(&text, "\xEF\xBB\xBF");
    if (absl::StartsWith(text, "\xFF\xFE") || absl::StartsWith(text, "\xFE\xFF")) {
      return absl::InvalidArgumentError("the input is UTF-16; save it as UTF-8");
    }
    if (!absl::StrContains(text, '\n') && absl::StrContains(absl::StripSuffix(text, "\r"), '\r') &&
        at_end_) {
      return absl::InvalidArgumentError("the lines end with CR alone; save them with LF or CRLF");
    }
  }
  if (at_end_ && text.empty()) return lines;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    lines.push_back(absl::StripSuffix(line, "\r"));
  }
  return lines;
}

}  // namespace sluice::cli
