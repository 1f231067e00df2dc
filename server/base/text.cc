#include "server/base/text.h"

#include <fnmatch.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <numeric>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"

namespace sluice {
namespace {

constexpr size_t kLongestQuote = 200;
constexpr size_t kMostChoicesListed = 20;

// The size of the character that `bytes` starts with. 0 if it is not UTF-8.
size_t CharacterSize(absl::string_view bytes) {
  namespace utf = boost::locale::utf;
  const char* end = bytes.data();
  return utf::is_valid_codepoint(utf::utf_traits<char>::decode(end, bytes.data() + bytes.size()))
             ? end - bytes.data()
             : 0;
}

size_t EditDistance(absl::string_view from, absl::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 0; i < to.size(); ++i) {
      const size_t replaced = diagonal + (absl::ascii_tolower(letter) == to[i] ? 0 : 1);
      diagonal = row[i + 1];
      row[i + 1] = std::min({replaced, row[i] + 1, diagonal + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string HideTokens(std::string text) {
  constexpr size_t kFewestDigits = 16;
  for (size_t start = 0; (start = text.find(kTokenPrefix.data(), start)) != std::string::npos;) {
    start += kTokenPrefix.size();
    const size_t end = std::min(text.size(), text.find_first_not_of("0123456789abcdef", start));
    if (end - start >= kFewestDigits) text.replace(start, end - start, "...");
  }
  return text;
}

std::string CleanText(absl::string_view bytes, size_t limit) {
  std::string clean;
  size_t at = 0;
  while (at < bytes.size()) {
    const size_t size = CharacterSize(bytes.substr(at));
    const absl::string_view character = bytes.substr(at, std::max<size_t>(1, size));
    if (at + character.size() > limit) break;
    // U+0080 to U+009F are control characters too, and terminals obey them.
    const bool control = absl::ascii_iscntrl(character[0]) || (size == 2 && character < "\xc2\xa0");
    absl::StrAppend(&clean, size == 0 || control ? absl::CHexEscape(character) : character);
    at += character.size();
  }
  return HideTokens(std::move(clean)) + (at < bytes.size() ? "..." : "");
}

std::string CleanTail(absl::string_view bytes, size_t room) {
  if (bytes.size() > room) bytes.remove_prefix(bytes.size() - room);
  std::string tail = CleanText(bytes);
  while (tail.size() > room) {
    bytes.remove_prefix(std::max<size_t>(1, (tail.size() - room) / 4));
    tail = CleanText(bytes);
  }
  return tail;
}

std::string Quote(absl::string_view bytes) {
  return absl::StrCat("'", CleanText(bytes, kLongestQuote), "'");
}

bool IsUtf8(absl::string_view bytes) {
  for (size_t size = 0; !bytes.empty(); bytes.remove_prefix(size)) {
    size = CharacterSize(bytes);
    if (size == 0) return false;
  }
  return true;
}

bool IsName(absl::string_view text, absl::string_view punctuation) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [&](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains(punctuation, c);
  });
}

std::string Suggest(absl::string_view word, const std::vector<absl::string_view>& choices) {
  word = word.substr(0, kLongestQuote);
  size_t best_distance = std::min<size_t>(3, word.size() / 2) + 1;
  absl::string_view best;
  for (const absl::string_view choice : choices) {
    if (const size_t distance = EditDistance(word, choice); distance < best_distance) {
      best_distance = distance;
      best = choice;
    }
  }
  if (!best.empty()) return absl::StrCat("did you mean '", best, "'?");
  if (choices.empty()) return "there are none";
  const size_t listed = std::min(choices.size(), kMostChoicesListed);
  return absl::StrCat("choose from ", absl::StrJoin(choices.data(), choices.data() + listed, ", "),
                      listed < choices.size() ? ", ..." : "");
}

bool MatchesPrefix(absl::string_view pattern, absl::string_view name) {
  return absl::ConsumeSuffix(&pattern, "*") ? absl::StartsWith(name, pattern) : name == pattern;
}

bool MatchesPattern(const std::string& pattern, const std::string& name) {
  return pattern.empty() || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

std::string Counted(size_t count, absl::string_view one, absl::string_view many) {
  return absl::StrCat(count, " ", count == 1 ? one : many);
}

std::string ErrnoText(int number) { return std::generic_category().message(number); }

}  // namespace sluice
