#include "server/job/job.h"

#include <atomic>

#include "absl/container/flat_hash_map.h"
#include "absl/random/random.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "server/base/text.h"
#include "server/job/limits.h"

namespace sluice {

uint64_t Job::TakeSerials(size_t count) {
  static std::atomic<uint64_t> next{1};
  return next.fetch_add(count, std::memory_order_relaxed);
}

std::string Job::id() const {
  static const auto process = absl::Uniform<uint64_t>(absl::BitGen());
  return absl::StrCat(absl::Hex(process, absl::kZeroPad16), "-", serial);
}

void Job::Fail(absl::string_view message, bool final) {
  // Cleaning can lengthen text, so it is cut both before and after.
  error = std::make_unique<Error>(
      Error{.reason = "JOB_FAILED",
            .message = CleanText(CleanText(message, kMaxErrorBytes), kMaxErrorBytes),
            .final = final});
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
    if (const auto [other, added] = seen.try_emplace(HeaderVariable(name), name); !added) {
      return invalid("the headers ", Quote(other->second), " and ", Quote(name),
                     " differ only in case or punctuation");
    }
  }
  return absl::OkStatus();
}

std::string HeaderVariable(absl::string_view name) {
  return "SLUICE_HEADER_" +
         absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", "_"}, {".", "_"}}));
}

}  // namespace sluice
