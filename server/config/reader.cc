#include "server/config/reader.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "server/base/text.h"
#include "server/base/units.h"
#include "server/config/config.h"

namespace sluice {
namespace {

using Kind = Node::Kind;

constexpr int kLowestInt = std::numeric_limits<int>::min();
constexpr int kHighestInt = std::numeric_limits<int>::max();

absl::StatusOr<double> ParseFactor(absl::string_view text) {
  double factor = 0;
  if (absl::SimpleAtod(text, &factor) && std::isfinite(factor) && factor >= 0) return factor;
  return absl::InvalidArgumentError(Quote(text) + " is not a number such as 2 or 0.5");
}

absl::StatusOr<double> ParseOffset(absl::string_view text) {
  double offset = 0;
  if (absl::SimpleAtod(text, &offset) && std::isfinite(offset)) return offset;
  return absl::InvalidArgumentError(Quote(text) + " is not a number such as 1 or -0.5");
}

absl::StatusOr<bool> ParseFlag(absl::string_view text) {
  bool flag = false;
  if (absl::SimpleAtob(text, &flag)) return flag;
  return absl::InvalidArgumentError(Quote(text) + " is not true or false");
}

}  // namespace

void Reader::Report(const Node& node, absl::string_view message) {
  problems_.push_back({node.line, node.key.empty()
                                      ? std::string(message)
                                      : absl::StrCat(CleanText(node.key, 100), ": ", message)});
}

void Reader::CheckName(const Node& node, const std::string& name) {
  Check(node, sluice::CheckName(name));
}

bool Reader::CheckCount(const Node& section, size_t count, size_t limit) {
  if (count > limit) {
    Report(section, absl::StrCat("there are ", count, ", and the limit is ", limit));
  }
  return count <= limit;
}

std::span<const Node> Reader::Entries(const Node& map) {
  if (map.kind == Kind::kMap || map.kind == Kind::kNull) return map.children;
  Report(map, "expected a map, written as 'key: value' lines or {key: value}");
  return {};
}

std::span<const Node> Reader::Items(const Node& list, absl::string_view example) {
  if (list.kind == Kind::kList || list.kind == Kind::kNull) return list.children;
  Report(list, absl::StrCat("expected a list, such as ", example));
  return {};
}

void Reader::Fields(const Node& map, const std::vector<Field>& fields) {
  const std::span<const Node> entries = Entries(map);
  std::vector<absl::string_view> keys;
  for (const auto& [key, read] : fields) {
    keys.push_back(key);
    for (const Node& entry : entries) {
      if (entry.key == key) read(entry);
    }
  }
  for (const Node& entry : entries) {
    if (std::count(keys.begin(), keys.end(), entry.key) > 0 || absl::StartsWith(entry.key, "x-")) {
      continue;
    }
    const bool lacks_space = entry.kind == Kind::kNull && absl::StrContains(entry.key, ':');
    Report({.line = entry.line},
           absl::StrCat("unknown key ", Quote(entry.key), "; ",
                        lacks_space ? "put a space after the colon" : Suggest(entry.key, keys)));
  }
}

std::optional<std::string> Reader::Text(const Node& node) {
  if (node.kind == Kind::kNull) {
    Report(node, "a value is missing; the words null and ~, and text with a comma, need quotes");
  } else if (node.kind != Kind::kScalar) {
    Report(node, "expected a single value, not a list or a map");
  } else if (absl::StrContains(node.text, '\0')) {
    Report(node, "the value holds a NUL");
  } else {
    return node.text;
  }
  return std::nullopt;
}

std::optional<bool> Reader::Flag(const Node& node) { return Parsed(node, &ParseFlag); }

std::optional<int> Reader::Integer(const Node& node, int low, int high) {
  const std::optional<std::string> text = Text(node);
  if (!text) return std::nullopt;
  int64_t value = 0;
  if (!absl::SimpleAtoi(*text, &value)) {
    Report(node, Quote(*text) + " is not a whole number; write plain digits, such as 1000");
  } else if (value < low || value > high) {
    Report(node, absl::StrCat(value, " is not between ", low, " and ", high));
  } else {
    return static_cast<int>(value);
  }
  return std::nullopt;
}

std::optional<int> Reader::Count(const Node& node) {
  if (node.kind != Kind::kMap) return Integer(node, kLowestInt, kHighestInt);
  const size_t problems_before = problem_count();
  std::optional<double> per_cpu;
  double plus = 0;
  int at_least = 1;
  int at_most = kHighestInt;
  Fields(node,
         {
             {"per_cpu", [&](auto& value) { per_cpu = Parsed(value, &ParseFactor); }},
             {"plus", [&](auto& value) { Assign(plus, Parsed(value, &ParseOffset)); }},
             {"at_least", [&](auto& value) { Assign(at_least, Integer(value, 0, kHighestInt)); }},
             {"at_most", [&](auto& value) { Assign(at_most, Integer(value, 0, kHighestInt)); }},
         });
  if (problem_count() > problems_before) return std::nullopt;
  if (!per_cpu) {
    Report(node, "per_cpu is missing; write a number, or a map like {per_cpu: 1.5, plus: 1}");
  } else if (at_least > at_most) {
    Report(node, absl::StrCat("at_least (", at_least, ") is above at_most (", at_most, ")"));
  } else {
    // The small excess keeps a product such as 0.29 x 100 from rounding down to 28.
    const double count = std::floor(*per_cpu * processors_ + plus + 1e-9);
    return static_cast<int>(std::clamp<double>(count, at_least, at_most));
  }
  return std::nullopt;
}

std::optional<Duration> Reader::Time(const Node& node) { return Parsed(node, &ParseDuration); }

std::optional<int64_t> Reader::Bytes(const Node& node) { return Parsed(node, &ParseBytes); }

std::optional<std::filesystem::path> Reader::Path(const Node& node) {
  const std::optional<std::string> text = Text(node);
  return text ? std::optional(directory_ / *text) : std::nullopt;
}

std::optional<size_t> Reader::IndexOf(const Node& node, std::span<const absl::string_view> names) {
  const std::optional<std::string> text = Text(node);
  if (!text) return std::nullopt;
  const auto name = std::find(names.begin(), names.end(), *text);
  if (name != names.end()) return name - names.begin();
  Report(node,
         absl::StrCat(Quote(*text), " is unknown; ", Suggest(*text, {names.begin(), names.end()})));
  return std::nullopt;
}

}  // namespace sluice
