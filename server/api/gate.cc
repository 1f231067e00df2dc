#include "server/api/gate.h"

#include "absl/strings/str_cat.h"
#include "pools/outcome.h"

namespace sluice {

Gate::Gate(const std::optional<AuthConfig>& auth)
    : anonymous_(std::make_shared<Caller>(
          Caller{kAnonymous,
                 auth ? auth->anonymous : std::set{Role::kSubmit, Role::kRead, Role::kAdmin}})) {}

absl::StatusOr<std::shared_ptr<const Caller>> Gate::Admit(const Rule& rule) const {
  if (rule.open) return anonymous_;
  for (const Role role : rule.roles) {
    if (anonymous_->roles.contains(role)) return anonymous_;
  }
  return absl::PermissionDeniedError(absl::StrCat("this call needs the role '",
                                                  kRoleNames[Index(rule.roles.front())],
                                                  "', which auth.anonymous does not list"));
}

}  // namespace sluice
