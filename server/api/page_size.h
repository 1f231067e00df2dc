#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace sluice {

inline constexpr int kLargestPage = 1000;

// How many items a request asks for with `field`, where 0 stands for `usual`.
inline absl::StatusOr<size_t> PageSize(absl::string_view field, int asked, int usual) {
  if (asked >= 0 && asked <= kLargestPage) return asked == 0 ? usual : asked;
  return absl::InvalidArgumentError(
      absl::StrCat(field, " must be between 0 and ", kLargestPage, ", not ", asked));
}

}  // namespace sluice
