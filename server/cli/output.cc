#include "server/cli/output.h"

#include <unistd.h>

#include <cstdio>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "server/base/text.h"

namespace sluice::cli {

absl::Status Print(absl::string_view bytes) {
  const bool written = bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, stdout) == 1;
  if (written && std::fflush(stdout) == 0) return absl::OkStatus();
  return absl::DataLossError("cannot write to standard output: " + ErrnoText(errno));
}

absl::Status PrintResult(absl::string_view result) {
  const absl::Status printed = Print(result);
  const bool unfinished_line = !result.empty() && result.back() != '\n';
  return printed.ok() && unfinished_line && isatty(STDOUT_FILENO) != 0 ? Print("\n") : printed;
}

void Complain(absl::string_view message) {
  absl::FPrintF(stderr, "sluice: %s\n", HideTokens(std::string(message)));
}

std::string Table(const Rows& rows, absl::string_view alignment) {
  std::vector<int> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], static_cast<int>(CleanText(row[i]).size()));
    }
  }
  std::string table;
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      absl::StrAppendFormat(&table, "%*s  ", alignment[i] == 'l' ? -widths[i] : widths[i],
                            CleanText(row[i]));
    }
    absl::StripTrailingAsciiWhitespace(&table);
    table += '\n';
  }
  return table;
}

}  // namespace sluice::cli
