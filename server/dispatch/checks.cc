#include "server/dispatch/checks.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/base/text.h"

namespace sluice {
namespace {

std::unique_ptr<Error> Invalid(const char* reason, const auto&... message) {
  return std::make_unique<Error>(
      Error{absl::StatusCode::kInvalidArgument, reason, absl::StrCat(message...)});
}

std::unique_ptr<Error> CheckCategory(const std::string& category, bool forwarded,
                                     const Route* route, const Caller& caller) {
  if (category.empty()) return Invalid("BAD_CATEGORY", "the job has no category");
  if (category.size() > kMaxCategoryBytes) {
    return Invalid("BAD_CATEGORY", "the category is ", category.size(),
                   " bytes long, and the limit is ", kMaxCategoryBytes);
  }
  if (IsMethodName(category) != forwarded || absl::StrContains(category, '\0')) {
    return Invalid("BAD_CATEGORY", "the category ", Quote(category),
                   " must not start with / or hold a NUL");
  }
  if (!caller.MayUse(category)) {
    return std::make_unique<Error>(Error::From(absl::PermissionDeniedError(absl::StrCat(
        "the caller ", Quote(caller.name), " may not use the category ", Quote(category)))));
  }
  if (route != nullptr) return nullptr;
  return std::make_unique<Error>(Error{absl::StatusCode::kNotFound, "UNKNOWN_CATEGORY",
                                       "unknown category " + Quote(category)});
}

}  // namespace

std::unique_ptr<Error> CheckJob(const Job& job, const std::string& key, bool forwarded,
                                const Route* route, const Caller& caller) {
  if (auto error = CheckCategory(job.category, forwarded, route, caller)) return error;
  if (std::ssize(job.payload) > route->config.max_payload) {
    return Invalid("PAYLOAD_TOO_LARGE", "the payload of ", job.payload.size(),
                   " bytes is over the limit of ", route->config.max_payload, " for category ",
                   Quote(route->category), "; raise its max_payload");
  }
  if (key.size() > kMaxKeyBytes) {
    return Invalid("BAD_KEY", "the key is ", key.size(), " bytes long, and the limit is ",
                   kMaxKeyBytes);
  }
  if (job.headers.empty()) return nullptr;
  const absl::Status headers = CheckHeaders(job.headers);
  if (headers.ok()) return nullptr;
  return Invalid("BAD_HEADERS", headers.message());
}

}  // namespace sluice
