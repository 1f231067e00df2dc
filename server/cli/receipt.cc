#include "server/cli/receipt.h"

#include "absl/strings/str_cat.h"
#include "server/base/text.h"
#include "server/cli/output.h"
#include "server/control/differences.h"

namespace sluice::cli {

void WarnIfNotSaved(const v1::Receipt& receipt) {
  if (receipt.not_saved_because().empty()) return;
  Complain("this is in force, but not saved for a restart: " +
           CleanText(receipt.not_saved_because()));
}

std::string ListDifferences(const v1::Change& change) {
  std::string text;
  for (const v1::Difference& difference : change.differences())
    absl::StrAppend(&text, "  ", CleanText(Describe(difference)), "\n");
  return text;
}

}  // namespace sluice::cli
