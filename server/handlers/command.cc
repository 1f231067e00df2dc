#include "server/handlers/command.h"

#include "absl/strings/str_cat.h"
#include "server/base/text.h"
#include "server/process/run_to_end.h"

namespace sluice {
namespace {

class Command final : public SingleJobHandler {
 public:
  Command(CommandConfig config, int64_t max_result, Watchdog& watchdog)
      : config_(std::move(config)),
        arguments_(NullTerminated(config_.arguments)),
        max_result_(max_result),
        watchdog_(watchdog) {}

 private:
  std::vector<std::string> EnvironmentFor(const Job& job) const {
    std::vector<std::string> variables = {"SLUICE_JOB_ID=" + job.id(),
                                          "SLUICE_CATEGORY=" + job.category,
                                          absl::StrCat("SLUICE_ATTEMPT=", job.attempt)};
    for (const auto& [name, value] : job.headers) {
      variables.push_back(absl::StrCat(HeaderVariable(name), "=", value));
    }
    for (const auto& [name, value] : config_.environment) {
      variables.push_back(absl::StrCat(name, "=", value));
    }
    return variables;
  }

  void RunOne(Job& job) override {
    const std::vector<std::string> variables = EnvironmentFor(job);
    const std::vector<const char*> environment = NullTerminated(variables);
    const Launch launch{.program = config_.program.c_str(),
                        .arguments = arguments_.data(),
                        .environment = environment.data(),
                        .directory = config_.directory.c_str()};
    auto finished = RunToEnd(watchdog_, launch, job.payload, max_result_, job.stop_token());
    if (!finished.ok()) {
      job.Fail(finished.status().message());
      job.error->blame = Error::Blame::kNotBegun;
      return;
    }

    const Exit& exit = finished->exit;
    job.child_cpu_time = exit.cpu_time;
    if (!finished->output_too_long && exit.code == 0 && exit.signal == 0) {
      return job.Succeed(std::move(finished->output));
    }
    const std::string name = Quote(config_.arguments.front());
    if (finished->output_too_long) {
      return job.Fail(absl::StrCat(name, " wrote a result over the limit of ", max_result_,
                                   " bytes; raise the category's max_payload"),
                      "",
                      /*final=*/true);
    }
    job.Fail(absl::StrCat(name, " ", exit.Describe()), finished->error_tail,
             config_.final_exit_codes.contains(exit.code));
  }

  const CommandConfig config_;
  const std::vector<const char*> arguments_;
  const size_t max_result_;
  Watchdog& watchdog_;
};

}  // namespace

std::unique_ptr<Handler> MakeCommand(CommandConfig config, int64_t max_result, Watchdog& watchdog) {
  return std::make_unique<Command>(std::move(config), max_result, watchdog);
}

}  // namespace sluice
