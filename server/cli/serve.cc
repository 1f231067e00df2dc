#include "server/app/serve.h"

#include "absl/strings/str_cat.h"
#include "server/base/status_macros.h"
#include "server/cli/commands.h"
#include "server/cli/output.h"

namespace sluice::cli {

absl::Status ServeCommand(const ConfigSource& source, LogFormat log_format) {
  SLUICE_ASSIGN_OR_RETURN(config, LoadConfig(source));
  return Serve(config, log_format);
}

absl::Status CheckCommand(const ConfigSource& source) {
  SLUICE_ASSIGN_OR_RETURN(config, LoadConfig(source));
  return Print(absl::StrCat("ok: ", config.pools.size(), " pools, ", config.categories.size(),
                            " categories\n"));
}

}  // namespace sluice::cli
