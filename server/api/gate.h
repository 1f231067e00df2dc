#pragma once

#include <optional>

#include "absl/status/status.h"
#include "server/config/config.h"

namespace sluice {

// Decides who may call what. Every caller is `anonymous`, and has the roles that `auth.anonymous`
// lists, or every role if there is no `auth` section.
class Gate {
 public:
  explicit Gate(std::optional<AuthConfig> auth) : auth_(std::move(auth)) {}

  absl::Status Admit(std::optional<Role> role) const;

 private:
  const std::optional<AuthConfig> auth_;
};

}  // namespace sluice
