#include "server/base/units.h"

#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "server/base/text.h"

namespace sluice {
namespace {

constexpr double kMostBytes = 1e18;

struct ByteUnit {
  absl::string_view name;
  double bytes;
};
constexpr auto kBinaryUnits = std::to_array<ByteUnit>(
    {{"TiB", 0x1p40}, {"GiB", 0x1p30}, {"MiB", 0x1p20}, {"KiB", 0x1p10}, {"B", 1}});
constexpr auto kOtherUnits = std::to_array<ByteUnit>({{"TB", 1e12},
                                                      {"GB", 1e9},
                                                      {"MB", 1e6},
                                                      {"kB", 1e3},
                                                      {"Ti", 0x1p40},
                                                      {"Gi", 0x1p30},
                                                      {"Mi", 0x1p20},
                                                      {"Ki", 0x1p10},
                                                      {"", 1}});

// Drops the spaces on either side of a unit, as in `1 h 30 m`, but not one between digits.
std::string JoinUnits(absl::string_view text) {
  std::string joined;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool inner_space = text[i] == ' ' && i > 0 && i + 1 < text.size();
    if (inner_space && (absl::ascii_isalpha(text[i - 1]) || absl::ascii_isalpha(text[i + 1]))) {
      continue;
    }
    joined += text[i];
  }
  return joined;
}

double UnitSize(absl::string_view name) {
  for (const ByteUnit& unit : kBinaryUnits) {
    if (absl::EqualsIgnoreCase(name, unit.name)) return unit.bytes;
  }
  for (const ByteUnit& unit : kOtherUnits) {
    if (absl::EqualsIgnoreCase(name, unit.name)) return unit.bytes;
  }
  return 0;
}

}  // namespace

absl::StatusOr<Duration> ParseDuration(absl::string_view text) {
  if (int days = 0;
      absl::EndsWith(text, "d") && absl::SimpleAtoi(text.substr(0, text.size() - 1), &days)) {
    return ParseDuration(absl::StrCat(int64_t{days} * 24, "h"));
  }
  text = absl::StripAsciiWhitespace(text);
  absl::Duration duration;
  if (!absl::ParseDuration(JoinUnits(text), &duration)) {
    const bool bare_number = IsName(text, ".") && absl::ascii_isdigit(text.back());
    return absl::InvalidArgumentError(
        absl::StrCat(Quote(text), bare_number ? " has no unit" : " is not a duration",
                     "; write it like 250ms, 30s, 15m or 2h"));
  }
  if (duration < absl::ZeroDuration() || duration > absl::FromChrono(kLongestDuration)) {
    return absl::InvalidArgumentError(
        absl::StrCat(Quote(text), " is out of range; a duration is between 0s and ten years"));
  }
  return absl::ToChronoNanoseconds(duration);
}

std::string FormatTime(WallTime time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromChrono(time), absl::UTCTimeZone());
}

std::string FormatDuration(Duration duration) {
  if (duration == kForever) return "none";
  return duration == Duration::zero() ? "0s" : absl::FormatDuration(absl::FromChrono(duration));
}

std::string Roughly(Duration time) {
  Duration unit = std::chrono::milliseconds(1);
  while (time >= unit * 1000 && unit < std::chrono::seconds(1)) unit *= 10;
  return FormatDuration(time - time % unit);
}

absl::StatusOr<int64_t> ParseBytes(absl::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  const size_t digits = std::min(text.size(), text.find_first_not_of("0123456789."));
  const double unit = UnitSize(absl::StripAsciiWhitespace(text.substr(digits)));
  double count = 0;
  if (unit == 0 || !absl::SimpleAtod(text.substr(0, digits), &count) || count * unit > kMostBytes ||
      (unit == 1 && absl::StrContains(text, '.'))) {
    return absl::InvalidArgumentError(
        absl::StrCat(Quote(text), " is not a size; write it like 4096, 64KiB, 256MiB or 1GiB"));
  }
  return static_cast<int64_t>(count * unit);
}

std::string FormatBytes(int64_t bytes) {
  const auto size = static_cast<double>(bytes);
  for (const ByteUnit& unit : kBinaryUnits) {
    if (size >= unit.bytes) return absl::StrFormat("%.4g%s", size / unit.bytes, unit.name);
  }
  return "0B";
}

}  // namespace sluice
