#include <unistd.h>

#include "server/base/status_macros.h"
#include "server/cli/client_command.h"
#include "server/cli/commands.h"
#include "server/cli/input.h"
#include "server/cli/output.h"
#include "server/cli/run_lines.h"

namespace sluice::cli {
namespace {

class RunCommand final : public ClientCommand {
 public:
  RunCommand()
      : ClientCommand("run", "Run a job and print its result",
                      "sluice run compress < file | gunzip") {
    DeclareJob(job_);
    Bytes("payload", "TEXT", payload_, "Read from standard input if absent");
    Flag("--lines", lines_, "Run a job for each line of input; print results in order").excludes =
        "payload";
    Time("--deadline", deadline_, "Give up after this long, such as 30s");
  }

 private:
  absl::Status Run(Client& client) override {
    if (lines_) return RunLines(client, job_, deadline_);
    SLUICE_ASSIGN_OR_RETURN(payload, payload_ ? *payload_ : ReadWholeInput());
    job_.set_payload(std::move(payload));
    v1::RunResponse response;
    SLUICE_RETURN_IF_ERROR(client.Call("sluice.v1.JobService/Run", job_, response, deadline_));
    return PrintResult(response.result());
  }

  v1::RunRequest job_;
  std::optional<std::string> payload_;
  bool lines_ = false;
  Duration deadline_ = kForever;
};

}  // namespace

void AddRun(Commands& commands) { commands.push_back(std::make_unique<RunCommand>()); }

}  // namespace sluice::cli
