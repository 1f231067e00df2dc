#include "server/api/gate.h"

#include "absl/strings/str_cat.h"
#include "pools/outcome.h"

namespace sluice {

absl::Status Gate::Admit(std::optional<Role> role) const {
  if (!role || !auth_ || auth_->anonymous.contains(*role)) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat("this call needs the role '",
                                                  kRoleNames[Index(*role)],
                                                  "', which auth.anonymous does not list"));
}

}  // namespace sluice
