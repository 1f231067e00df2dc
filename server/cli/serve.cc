#include "server/app/serve.h"
#include "server/base/status_macros.h"
#include "server/cli/commands.h"
#include "server/cli/config_report.h"
#include "server/cli/output.h"
#include "server/config/load.h"

namespace sluice::cli {
namespace {

// A command that loads a configuration.
class ConfigCommand : public Command {
 protected:
  ConfigCommand(std::string name, std::string help, std::string example, const Functions& functions)
      : Command(std::move(name), std::move(help), std::move(example)),
        source_{.functions = functions.Names()} {
    const auto not_empty = [](const std::string& path) -> absl::StatusOr<std::string> {
      if (path.empty()) return absl::InvalidArgumentError("the name is empty");
      return path;
    };
    Parsed("-c,--config,config", "FILE", source_.file, not_empty, "The configuration file");
    Parsed("--listen", "ADDR", source_.listen, &Address::Parse,
           "Where to serve gRPC (default 127.0.0.1:50051)");
    Parsed("--http", "ADDR", source_.http, &Address::Parse,
           "Where to serve the console, /metrics and the probes (default 127.0.0.1:9464)");
    Parsed("--data-dir", "DIR", source_.data_dir, not_empty, "Overrides data_dir");
  }

  ConfigSource source_;
};

class ServeCommand final : public ConfigCommand {
 public:
  explicit ServeCommand(const Functions& functions)
      : ConfigCommand("serve", "Run the server until SIGTERM or Ctrl-C",
                      "sluice serve -c sluice.yaml", functions),
        functions_(functions) {
    Choice("--log-format", "text|json", log_format_, "How to write the log, on standard error");
  }

  absl::Status Run() override {
    return Serve(source_, functions_, log_format_ == "json" ? LogFormat::kJson : LogFormat::kText);
  }

 private:
  const Functions& functions_;
  std::string log_format_;
};

class CheckCommand final : public ConfigCommand {
 public:
  explicit CheckCommand(const Functions& functions)
      : ConfigCommand("check", "List every problem in a configuration, or else its pools",
                      "sluice check -c sluice.yaml", functions) {}

  absl::Status Run() override {
    SLUICE_ASSIGN_OR_RETURN(config, LoadConfig(source_));
    return Print(ReportConfig(config));
  }
};

}  // namespace

void AddServe(Commands& commands, const Functions& functions) {
  commands.push_back(std::make_unique<ServeCommand>(functions));
  commands.push_back(std::make_unique<CheckCommand>(functions));
}

}  // namespace sluice::cli
