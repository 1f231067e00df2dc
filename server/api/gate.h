#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "server/config/config.h"

namespace sluice {

// Who may call a method: anyone, or a caller with one of `roles`. By default nobody may.
struct Rule {
  static Rule Anyone() { return {.open = true}; }

  std::vector<Role> roles;
  bool open = false;
};

// Decides who may call what. Every caller is `anonymous`, and has the roles that `auth.anonymous`
// lists, or every role if there is no `auth` section.
class Gate {
 public:
  explicit Gate(const std::optional<AuthConfig>& auth);

  absl::StatusOr<std::shared_ptr<const Caller>> Admit(const Rule& rule) const;

 private:
  const std::shared_ptr<const Caller> anonymous_;
};

}  // namespace sluice
