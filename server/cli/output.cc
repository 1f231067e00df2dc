#include "server/cli/output.h"

#include <google/protobuf/util/json_util.h>
#include <unistd.h>

#include <cstdio>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "server/base/text.h"
#include "server/base/units.h"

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

std::string Roughly(Duration time) {
  Duration unit = std::chrono::milliseconds(1);
  while (time >= unit * 1000 && unit < std::chrono::seconds(1)) unit *= 10;
  return FormatDuration(time - time % unit);
}

std::string Json(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.preserve_proto_field_names = true;
#if GOOGLE_PROTOBUF_VERSION >= 5026000
  options.always_print_fields_with_no_presence = true;
#else
  options.always_print_primitive_fields = true;
#endif
  std::string json;
  return google::protobuf::util::MessageToJsonString(message, &json, options).ok() ? json : "";
}

}  // namespace sluice::cli
