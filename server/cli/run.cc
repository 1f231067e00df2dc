#include <unistd.h>

#include "server/base/status_macros.h"
#include "server/cli/commands.h"
#include "server/cli/input.h"
#include "server/cli/output.h"

namespace sluice::cli {

absl::Status RunCommand(Client& client, const RunOptions& options) {
  v1::RunRequest request = options.job;
  request.set_payload(options.payload.value_or(""));
  if (!options.payload && isatty(STDIN_FILENO) != 0) Complain("type the payload, then Ctrl-D");
  for (bool more = !options.payload; more;) {
    SLUICE_ASSIGN_OR_RETURN(read, ReadMoreInput(*request.mutable_payload()));
    more = read;
  }
  v1::RunResponse response;
  SLUICE_RETURN_IF_ERROR(
      client.Call("sluice.v1.JobService/Run", request, response, options.deadline));
  std::string& result = *response.mutable_result();
  // Only so that the prompt starts on a line of its own. A pipe or a file gets the exact bytes.
  if (isatty(STDOUT_FILENO) != 0 && !result.empty() && result.back() != '\n') result += '\n';
  return Print(result);
}

}  // namespace sluice::cli
