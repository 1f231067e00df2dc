#include "server/api/gate.h"

#include <openssl/crypto.h>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "pools/outcome.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"

namespace sluice {
namespace {

struct SameInConstantTime {
  bool operator()(const Digest& a, const Digest& b) const {
    return CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
  }
};

}  // namespace

std::optional<absl::string_view> OwnToken(absl::string_view authorization) {
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase(authorization, kScheme)) return std::nullopt;
  const absl::string_view token = absl::StripAsciiWhitespace(authorization.substr(kScheme.size()));
  return absl::StartsWith(token, kTokenPrefix) ? std::optional(token) : std::nullopt;
}

class Gate::Policy {
 public:
  explicit Policy(const std::optional<AuthConfig>& auth)
      : has_auth_(auth.has_value()),
        anonymous_(std::make_shared<Caller>(
            Caller{kAnonymous,
                   auth ? auth->anonymous : std::set{Role::kSubmit, Role::kRead, Role::kAdmin}})) {
    if (!auth) return;
    for (const CallerConfig& config : auth->callers) {
      const auto shared = std::make_shared<Caller>(config.caller);
      for (const Digest& token : config.tokens) by_token_[token] = shared;
      if (!config.certificate.empty()) by_certificate_[config.certificate] = shared;
    }
  }

  absl::StatusOr<std::shared_ptr<const Caller>> Admit(const Rule& rule,
                                                      const Credentials& credentials) const {
    if (rule.open) return anonymous_;
    if (rule.roles.empty()) return absl::PermissionDeniedError("no role may make this call");
    SLUICE_ASSIGN_OR_RETURN(caller, Identify(credentials));
    for (const Role role : rule.roles) {
      if (caller->roles.contains(role)) return std::move(caller);
    }
    const std::string needs = absl::StrCat(
        "this call needs the role '",
        absl::StrJoin(
            rule.roles, "' or '",
            [](std::string* out, Role role) { absl::StrAppend(out, kRoleNames[Index(role)]); }),
        "'");
    if (caller != anonymous_) {
      return absl::PermissionDeniedError(
          absl::StrCat(needs, ", which the caller ", Quote(caller->name), " lacks"));
    }
    if (by_token_.empty() && by_certificate_.empty()) {
      return absl::PermissionDeniedError(needs + ", which auth.anonymous does not list");
    }
    return absl::UnauthenticatedError(
        needs + ", and it came with no token and no certificate that names a caller");
  }

 private:
  absl::StatusOr<std::shared_ptr<const Caller>> Identify(const Credentials& credentials) const {
    if (credentials.authorization && has_auth_) {
      const std::optional<absl::string_view> token = OwnToken(*credentials.authorization);
      if (!token) {
        return absl::UnauthenticatedError(
            "the authorization is not 'Bearer ' and a token from 'sluice token new'");
      }
      const auto entry = by_token_.find(Sha256(*token));
      if (entry == by_token_.end()) {
        return absl::UnauthenticatedError("the token is not one that this server knows");
      }
      return entry->second;
    }
    if (by_certificate_.empty()) return anonymous_;
    for (const std::string& name : credentials.certificate_names()) {
      if (const auto entry = by_certificate_.find(name); entry != by_certificate_.end()) {
        return entry->second;
      }
    }
    return anonymous_;
  }

  const bool has_auth_;
  const std::shared_ptr<const Caller> anonymous_;
  absl::flat_hash_map<Digest, std::shared_ptr<const Caller>, absl::Hash<Digest>, SameInConstantTime>
      by_token_;
  absl::flat_hash_map<std::string, std::shared_ptr<const Caller>> by_certificate_;
};

Gate::Gate() : policy_(std::make_shared<Policy>(AuthConfig())) {}

void Gate::Update(const std::optional<AuthConfig>& auth) {
  std::shared_ptr<const Policy> policy = std::make_shared<Policy>(auth);
  MutexLock lock(mutex_);
  policy_.swap(policy);
}

absl::StatusOr<std::shared_ptr<const Caller>> Gate::Admit(const Rule& rule,
                                                          const Credentials& credentials) const {
  std::shared_ptr<const Policy> policy;
  {
    MutexLock lock(mutex_);
    policy = policy_;
  }
  auto caller = policy->Admit(rule, credentials);
  if (caller.ok()) return caller;
  ++denials_;
  if (denial_log_.Allow()) {
    Log(LogLevel::kWarning, "denying calls", {{"cause", caller.status().message()}});
  }
  return caller;
}

}  // namespace sluice
