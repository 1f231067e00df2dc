#pragma once

#include "absl/status/status.h"
#include "sluice/v1/admin.pb.h"

namespace sluice::cli {

// Says on standard error if a change is in force but not on disk, and if an earlier one is to be
// undone.
void WarnOfCaveats(const v1::Receipt& receipt);

// A line for each difference, indented.
std::string ListDifferences(const v1::Change& change);

}  // namespace sluice::cli
