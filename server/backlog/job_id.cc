#include "server/backlog/job_id.h"

#include <unistd.h>

#include <array>
#include <cstdlib>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace sluice {

std::string IdOf(const StoredJob& job) {
  return absl::StrCat(job.seq, ".", absl::Hex(job.secret, absl::kZeroPad16));
}

std::optional<int64_t> SeqOf(absl::string_view id) {
  const size_t dot = id.find('.');
  if (int64_t seq = 0;
      dot != absl::string_view::npos && absl::SimpleAtoi(id.substr(0, dot), &seq) && seq > 0) {
    return seq;
  }
  return std::nullopt;
}

int64_t NewSecret() {
  thread_local std::array<int64_t, 32> secrets;  // As many as getentropy gives at once.
  thread_local size_t left = 0;
  if (left == 0) {
    if (getentropy(secrets.data(), sizeof(secrets)) != 0) std::abort();
    left = secrets.size();
  }
  return secrets[--left];
}

}  // namespace sluice
