#include "server/job/job.h"

#include <atomic>

#include "absl/container/flat_hash_map.h"
#include "absl/random/random.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "server/base/text.h"
#include "server/job/limits.h"

namespace sluice {

uint64_t Job::TakeSerials(size_t count) {
  static std::atomic<uint64_t> next{1};
  return next.fetch_add(count, std::memory_order_relaxed);
}

const std::string& Job::IdPrefix() {
  static const auto* const prefix = new std::string(
      absl::StrCat(absl::Hex(absl::Uniform<uint64_t>(absl::BitGen()), absl::kZeroPad16), "-"));
  return *prefix;
}

std::string Job::IdOf(uint64_t serial) { return absl::StrCat(IdPrefix(), serial); }

std::optional<uint64_t> Job::SerialOf(absl::string_view id) {
  uint64_t serial = 0;
  if (absl::SimpleAtoi(id.substr(id.find('-') + 1), &serial) && IdOf(serial) == id) return serial;
  return std::nullopt;
}

void Job::Fail(absl::string_view cause, absl::string_view detail, bool final) {
  // Cleaning can lengthen text, so it is cut both before and after.
  constexpr size_t kRoom = kMaxErrorBytes / 2;
  std::string message = CleanText(CleanText(cause, kRoom), kRoom);
  const size_t cause_size = message.size();
  detail = absl::StripAsciiWhitespace(detail);
  if (!detail.empty()) message += ": " + CleanTail(detail, kMaxErrorBytes - cause_size - 2);
  answered = true;
  error = std::make_unique<Error>(Error{.reason = "JOB_FAILED",
                                        .message = std::move(message),
                                        .final = final,
                                        .cause_size = cause_size});
}

absl::Status CheckHeaders(const Headers& headers) {
  const auto invalid = [](const auto&... parts) {
    return absl::InvalidArgumentError(absl::StrCat(parts...));
  };
  if (headers.size() > kMaxHeaders) {
    return invalid("the job has ", headers.size(), " headers, and the limit is ", kMaxHeaders);
  }
  size_t bytes = 0;
  for (const auto& [name, value] : headers) bytes += name.size() + value.size();
  if (bytes > kMaxHeaderBytes) {
    return invalid("the headers hold ", bytes, " bytes, and the limit is ", kMaxHeaderBytes);
  }
  absl::flat_hash_map<std::string, absl::string_view> seen;
  for (const auto& [name, value] : headers) {
    if (!IsName(name, "-_.")) {
      return invalid("the header name ", Quote(name), " may hold only letters, digits, -, _ and .");
    }
    if (absl::StrContains(value, '\0')) return invalid("the header ", Quote(name), " holds a NUL");
    if (!IsUtf8(value)) return invalid("the header ", Quote(name), " is not UTF-8");
    if (const auto [other, added] = seen.try_emplace(HeaderVariable(name), name); !added) {
      return invalid("the headers ", Quote(other->second), " and ", Quote(name),
                     " differ only in case or punctuation");
    }
  }
  return absl::OkStatus();
}

std::string PackHeaders(const Headers& headers) {
  std::string bytes;
  for (const auto& [name, value] : headers) {
    bytes.append(name).append("=").append(value).push_back('\0');
  }
  return bytes;
}

absl::Status UnpackHeaders(absl::string_view bytes, Headers& headers) {
  if (bytes.empty()) return absl::OkStatus();
  if (bytes.back() != '\0') return absl::InvalidArgumentError("each header must end with a NUL");
  bytes.remove_suffix(1);
  for (const absl::string_view pair : absl::StrSplit(bytes, '\0')) {
    const size_t equals = pair.find('=');
    if (equals == absl::string_view::npos) {
      return absl::InvalidArgumentError("a header must be name=value");
    }
    headers.emplace_back(pair.substr(0, equals), pair.substr(equals + 1));
  }
  return absl::OkStatus();
}

std::string HeaderVariable(absl::string_view name) {
  return "SLUICE_HEADER_" +
         absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", "_"}, {".", "_"}}));
}

}  // namespace sluice
