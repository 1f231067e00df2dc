#include "server/http/json_payload.h"

#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "server/job/limits.h"

namespace sluice {
namespace {

constexpr size_t kNowhere = absl::string_view::npos;

// The place of the quote that ends the string which begins at `start`, or past the end of the text.
size_t EndOfString(absl::string_view json, size_t start) {
  size_t i = start + 1;
  while (i < json.size() && json[i] != '"') i += json[i] == '\\' ? 2 : 1;
  return i;
}

// If the key `payload` begins at `start`, its value, provided that is a string. One with an
// escape is passed over, unless a space shows that it is no base64.
std::optional<absl::string_view> PayloadAt(absl::string_view json, size_t start) {
  json.remove_prefix(start);
  for (const char* token : {"\"payload\"", ":", "\""}) {
    json = absl::StripLeadingAsciiWhitespace(json);
    if (!absl::ConsumePrefix(&json, token)) return std::nullopt;
  }
  const size_t end = json.find('"');
  const absl::string_view value = json.substr(0, end);
  if (end == kNowhere || (absl::StrContains(value, '\\') && !absl::StrContains(value, ' ')))
    return std::nullopt;
  return value;
}

bool DecodeBase64(absl::string_view text, std::string& bytes) {
  return !absl::StrContains(text, ' ') &&
         (absl::Base64Unescape(text, &bytes) || absl::WebSafeBase64Unescape(text, &bytes));
}

}  // namespace

absl::StatusOr<LiftedPayloads> LiftPayloads(std::string& json, bool is_batch) {
  const absl::string_view nesting_of_a_job = is_batch ? "{[{" : "{";
  LiftedPayloads lifted;
  std::string nesting;
  std::string rest;
  size_t copied = 0;
  for (size_t i = 0; i < json.size(); ++i) {
    const char mark = json[i];
    if (mark == '\'') return LiftedPayloads();  // Some versions of the parser take it for a quote.
    if (mark == '{' || mark == '[')
      lifted.jobs += static_cast<int>((nesting += mark) == nesting_of_a_job);
    if ((mark == '}' || mark == ']') && !nesting.empty()) nesting.pop_back();
    if (mark != '"') continue;
    const auto value = nesting == nesting_of_a_job ? PayloadAt(json, i) : std::nullopt;
    if (!value) {
      i = EndOfString(json, i);
      continue;
    }
    const auto [entry, is_new] = lifted.by_job.try_emplace(lifted.jobs - 1);
    if (!is_new || !DecodeBase64(*value, entry->second)) {
      return absl::InvalidArgumentError("a job takes one payload, written in base64");
    }
    const size_t start = value->data() - json.data();
    rest.append(json, copied, start - copied);
    i = copied = start + value->size();
    if (lifted.jobs > kMaxJobsPerBatch) break;
  }
  if (!lifted.by_job.empty()) json = std::move(rest.append(json, copied));
  return lifted;
}

}  // namespace sluice
