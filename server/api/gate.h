#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "pools/mutex.h"
#include "server/base/log.h"
#include "server/config/config.h"

namespace sluice {

// Who may call a method: anyone, or a caller with one of `roles`. By default nobody may.
struct Rule {
  static Rule Anyone() { return {.open = true}; }

  std::vector<Role> roles;
  bool open = false;
};

// What a call shows to prove who makes it.
struct Credentials {
  std::optional<absl::string_view> authorization;
  // The names in the client's verified certificate.
  absl::FunctionRef<std::vector<std::string>()> certificate_names;
};

// The token in an `authorization` value, if it is one of sluice's.
std::optional<absl::string_view> OwnToken(absl::string_view authorization);

// Decides who is calling, and whether they may. A token goes before a certificate, and a call with
// neither is `anonymous`. Any thread may use it. Until the first Update it admits to open methods
// only.
class Gate {
 public:
  Gate();

  // With no `auth` section, `anonymous` has every role.
  void Update(const std::optional<AuthConfig>& auth);
  absl::StatusOr<std::shared_ptr<const Caller>> Admit(const Rule& rule,
                                                      const Credentials& credentials) const;

  uint64_t denials() const { return denials_; }

 private:
  class Policy;

  mutable std::atomic<uint64_t> denials_ = 0;
  mutable LogThrottle denial_log_;

  mutable Mutex mutex_;
  std::shared_ptr<const Policy> policy_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sluice
