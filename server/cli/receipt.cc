#include "server/cli/receipt.h"

#include "absl/strings/str_cat.h"
#include "server/base/text.h"
#include "server/base/units.h"
#include "server/cli/output.h"
#include "server/control/differences.h"

namespace sluice::cli {

void WarnOfCaveats(const v1::Receipt& receipt) {
  for (const v1::Change& pending : receipt.unconfirmed()) {
    if (receipt.change().has_revert_time() && pending.version() == receipt.change().version()) {
      continue;
    }
    Complain(absl::StrCat("version ", pending.version(), " is still undone at ",
                          FormatTime(WallTimeOf(pending.revert_time())),
                          " unless it is confirmed"));
  }
  if (receipt.not_saved_because().empty()) return;
  Complain("this is in force, but not saved: " + CleanText(receipt.not_saved_because()));
}

std::string ListDifferences(const v1::Change& change) {
  std::string text;
  for (const v1::Difference& difference : change.differences()) {
    absl::StrAppend(&text, "  ", CleanText(Describe(difference)), "\n");
  }
  return text;
}

}  // namespace sluice::cli
