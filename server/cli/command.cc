#include "server/cli/command.h"

#include "absl/algorithm/container.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "server/base/text.h"
#include "server/base/units.h"

namespace sluice::cli {

Option& Command::Time(const char* names, Duration& target, const char* text) {
  return Parsed(names, "TIME", target, &ParseDuration, text);
}

Option& Command::Flag(const char* names, bool& target, const char* text) {
  const auto always = [](const std::string&) { return absl::StatusOr<bool>(true); };
  return Parsed(names, "", target, always, text);
}

Option& Command::Choice(const char* names, const char* choices, std::string& target,
                        const char* text) {
  const auto parse = [choices](const std::string& given) -> absl::StatusOr<std::string> {
    const std::vector<absl::string_view> words = absl::StrSplit(choices, '|');
    if (absl::c_linear_search(words, given)) return given;
    return absl::InvalidArgumentError(Quote(given) + " is unknown; " + Suggest(given, words));
  };
  return Parsed(names, choices, target, parse, text);
}

absl::StatusOr<int> Command::ParseNumber(const std::string& text, int low, int high) {
  int number = 0;
  if (absl::SimpleAtoi(text, &number) && number >= low && number <= high) return number;
  return absl::InvalidArgumentError(
      absl::StrCat(Quote(text), " is not a whole number between ", low, " and ", high));
}

absl::StatusOr<std::string> Command::ParseText(const std::string& text) {
  if (IsUtf8(text)) return text;
  return absl::InvalidArgumentError(Quote(text) + " is not valid UTF-8");
}

}  // namespace sluice::cli
