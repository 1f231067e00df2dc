#pragma once

#include "absl/strings/str_cat.h"
#include "server/base/allowance.h"
#include "server/job/error.h"

namespace sluice {

// For a call that finds no room in an allowance. `what` is such as "streams open".
inline Error TooMany(absl::string_view what, const Allowance& allowance) {
  return {.code = absl::StatusCode::kResourceExhausted,
          .reason = "TOO_MANY_STREAMS",
          .message = absl::StrCat("the server has its limit of ", allowance.limit(), " ", what),
          .retry_after = std::chrono::seconds(1)};
}

}  // namespace sluice
