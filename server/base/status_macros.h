#pragma once

#include <utility>

#include "absl/status/status.h"

// Returns from the enclosing function if `expression`, an absl::Status, is not OK.
#define SLUICE_RETURN_IF_ERROR(expression) \
  if (absl::Status failed = (expression); !failed.ok()) return failed

// Declares `name` with the value of `expression`, an absl::StatusOr, or returns its error.
#define SLUICE_ASSIGN_OR_RETURN(name, expression) \
  auto name##_or = (expression);                  \
  if (!name##_or.ok()) return name##_or.status(); \
  auto& name = *name##_or /* NOLINT(bugprone-macro-parentheses) */
