#include <CLI/CLI.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "server/base/text.h"
#include "server/cli/command.h"
#include "server/cli/output.h"

namespace sluice::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

void Declare(CLI::App& command, const Option& option) {
  const auto set = [&option](const std::string& text) {
    const absl::Status status = option.set(text);
    if (status.ok()) return;
    throw CLI::ValidationError(option.names.substr(option.names.rfind(',') + 1),
                               std::string(status.message()));
  };
  const auto set_each = [set](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) set(text);
  };
  CLI::Option* declared = nullptr;
  if (option.kind.empty()) {
    declared = command.add_flag_callback(
        option.names, [set] { set(""); }, option.help);
  } else if (option.repeated) {
    declared =
        command.add_option_function<std::vector<std::string>>(option.names, set_each, option.help);
    declared->allow_extra_args(option.names.front() != '-');
  } else {
    declared = command.add_option_function<std::string>(option.names, set, option.help);
  }
  declared->type_name(option.kind)->required(option.required)->envname(option.variable);
  if (!option.group.empty()) declared->group(option.group);
  if (!option.needs.empty()) declared->needs(option.needs);
  if (!option.excludes.empty()) declared->excludes(option.excludes);
}

std::string DescribeBadUsage(const CLI::App& app, const Commands& commands,
                             const CLI::ParseError& error, const char* first_word) {
  if (const auto chosen = app.get_subcommands(); !chosen.empty()) {
    return absl::StrCat(CleanText(error.what()), "; see 'sluice ", chosen[0]->get_name(),
                        " --help'");
  }
  std::vector<absl::string_view> names;
  for (const auto& command : commands) names.emplace_back(command->name);
  return absl::StrCat("unknown command ", Quote(first_word), "; ", Suggest(first_word, names));
}

}  // namespace

int ParseAndRun(const Commands& commands, int argc, char** argv) {
  CLI::App app("sluice runs jobs on named, bounded thread pools, over gRPC.", "sluice");
  app.set_version_flag("-V,--version", "sluice " SLUICE_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Run 'sluice COMMAND --help' for a command's options.");
  Command* chosen = nullptr;
  for (const auto& command : commands) {
    CLI::App& declared = *app.add_subcommand(command->name, command->help);
    declared.footer("Example: " + command->example);
    declared.callback([&chosen, &command] { chosen = command.get(); });
    for (const Option& option : command->options) Declare(declared, option);
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& done) {
    return app.exit(done);
  } catch (const CLI::ParseError& error) {
    Complain(DescribeBadUsage(app, commands, error, argv[1]));
    return kBadUsage;
  }
  if (chosen == nullptr) {
    std::cerr << app.help();
    return kBadUsage;
  }
  const absl::Status status = chosen->Run();
  if (status.ok()) return 0;
  for (const absl::string_view line : absl::StrSplit(status.message(), '\n')) Complain(line);
  return kFailure;
}

}  // namespace sluice::cli
