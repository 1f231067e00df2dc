#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace sluice {

// It marks a bearer token as ours, for the gate and for scanners that look for leaked secrets.
inline constexpr absl::string_view kTokenPrefix = "sluice_";

// Leaves only the prefix of each token, for text in which a user may have put one by mistake.
std::string HideTokens(std::string text);

// Makes any bytes safe for a status message, a log line or a terminal: valid UTF-8 on one line,
// with control characters and stray bytes as escapes and tokens hidden. Text past `limit` bytes
// becomes
// "...".
std::string CleanText(absl::string_view bytes, size_t limit = std::string::npos);

// As much of the end of `bytes` as fits in `room` once it is clean.
std::string CleanTail(absl::string_view bytes, size_t room);

// Clean text in quotes, cut to the length of a name.
std::string Quote(absl::string_view bytes);

bool IsUtf8(absl::string_view bytes);

// True if `text` is not empty and holds only ASCII letters, digits and `punctuation`.
bool IsName(absl::string_view text, absl::string_view punctuation);

// True if `pattern` is `name`, or ends with * and is its start.
bool MatchesPrefix(absl::string_view pattern, absl::string_view name);
// The entry of a map with such keys that is `name`, or else has the longest prefix of it.
auto FindByPrefix(const auto& map, const std::string& name) {
  auto entry = map.find(name);
  for (size_t length = name.size() + 1; entry == map.end() && length-- > 0;) {
    entry = map.find(name.substr(0, length) + "*");
  }
  return entry;
}
// As MatchesPrefix, for a shell pattern. An empty one matches everything.
bool MatchesPattern(const std::string& pattern, const std::string& name);

// What to say about a `word` that is not among `choices`: the one that it resembles, or the list.
std::string Suggest(absl::string_view word, const std::vector<absl::string_view>& choices);

// The same among the keys of a map.
std::string SuggestKey(absl::string_view word, const auto& map) {
  std::vector<absl::string_view> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.emplace_back(entry.first);
  return Suggest(word, keys);
}

// Such as "1 pool" or "2 categories".
std::string Counted(size_t count, absl::string_view one, absl::string_view many);

// The system's words for an errno value.
std::string ErrnoText(int number);

}  // namespace sluice
