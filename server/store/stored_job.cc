#include "server/store/stored_job.h"

#include "absl/strings/str_join.h"
#include "server/job/token.h"

namespace sluice {

std::string StoredJob::order_key() const { return DigestOf({category, caller, key}); }

std::string DigestOf(std::initializer_list<absl::string_view> parts) {
  const Digest digest = Sha256(absl::StrJoin(parts, absl::string_view("\0", 1)));
  return {digest.begin(), digest.begin() + digest.size() / 2};
}

}  // namespace sluice
