#include "server/config/config.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/base/text.h"

namespace sluice {

absl::Status CheckName(absl::string_view name) {
  if (IsName(name, "_-.") && name.size() <= kMaxNameBytes) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("a name is 1 to ", kMaxNameBytes, " letters, digits, _, - and ."));
}

bool CategoryConfig::never_blocks() const {
  return handler == HandlerConfig(Builtin::kEcho) || handler == HandlerConfig(Builtin::kSha256);
}

absl::Status Config::CheckExposure() const {
  if (listen.is_local()) return absl::OkStatus();
  std::vector<absl::string_view> missing;
  if (!allow_plaintext) missing.emplace_back("'allow_plaintext: true'");
  if (!auth) missing.emplace_back("an 'auth' section, such as 'auth: {anonymous: [submit, read]}'");
  if (missing.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("other machines can reach ", listen.ToString(),
                                                    ", so the configuration needs ",
                                                    absl::StrJoin(missing, " and ")));
}

}  // namespace sluice
