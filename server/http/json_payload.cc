#include "server/http/json_payload.h"

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"

namespace sluice {
namespace {

constexpr absl::string_view kKey = "\"payload\"";
constexpr char kSpace[] = " \t\r\n";
constexpr size_t kNone = absl::string_view::npos;

// The place of the quote that ends the string which begins at `start`, or the end of the text.
size_t EndOfString(absl::string_view json, size_t start) {
  size_t i = start + 1;
  while (i < json.size() && json[i] != '"') i += json[i] == '\\' ? 2 : 1;
  return i;
}

// The place of the value that goes with kKey.
size_t FindValue(absl::string_view json) {
  int depth = 0;
  for (size_t i = 0; i < json.size(); ++i) {
    if (json[i] == '\'') return kNone;  // Some versions of the parser take it for a quote.
    depth += json[i] == '{' || json[i] == '[' ? 1 : 0;
    depth -= json[i] == '}' || json[i] == ']' ? 1 : 0;
    if (json[i] != '"') continue;
    const bool is_key = depth == 1 && absl::StartsWith(json.substr(i), kKey);
    i = EndOfString(json, i);
    const size_t colon = is_key ? json.find_first_not_of(kSpace, i + 1) : kNone;
    if (colon != kNone && json[colon] == ':') return json.find_first_not_of(kSpace, colon + 1);
  }
  return kNone;
}

}  // namespace

std::optional<std::string> LiftPayload(std::string& json) {
  const size_t start = FindValue(json);
  const size_t end = start != kNone && json[start] == '"' ? json.find('"', start + 1) : kNone;
  std::string payload;
  if (end == kNone || !absl::Base64Unescape({&json[start + 1], end - start - 1}, &payload))
    return std::nullopt;
  json.erase(start + 1, end - start - 1);
  return payload;
}

}  // namespace sluice
