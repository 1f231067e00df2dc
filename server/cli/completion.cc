#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "server/base/status_macros.h"
#include "server/cli/commands.h"
#include "server/cli/output.h"

namespace sluice::cli {
namespace {

std::vector<std::string> LongOptions(const Command& command) {
  std::vector<std::string> names = {"--help"};
  for (const Option& option : command.options) {
    for (const absl::string_view name : absl::StrSplit(option.names, ',')) {
      if (absl::StartsWith(name, "--")) names.emplace_back(name);
    }
  }
  return names;
}

class CompletionCommand final : public Command {
 public:
  explicit CompletionCommand(const Commands& commands)
      : Command("completion", "Print a script that completes commands in a shell",
                "source <(sluice completion bash)"),
        commands_(commands) {
    Choice("shell", "bash|zsh|fish", shell_, "The shell").required = true;
  }

  absl::Status Run() override { return Print(shell_ == "fish" ? ForFish() : ForBashOrZsh()); }

 private:
  std::string ForBashOrZsh() const {
    std::vector<std::string> names;
    std::string cases;
    for (const auto& command : commands_) {
      names.push_back(command->name);
      absl::StrAppend(&cases, "    ", command->name, ") choices='",
                      absl::StrJoin(LongOptions(*command), " "), "' ;;\n");
    }
    constexpr char kBash[] = R"(_sluice() {
  local choices word=${COMP_WORDS[COMP_CWORD]}
  case ${COMP_WORDS[1]} in
%s  esac
  if ((COMP_CWORD == 1)); then choices='%s'; elif [[ $word != -* ]]; then return; fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _sluice sluice
)";
    constexpr char kZsh[] = R"(#compdef sluice
_sluice() {
  local choices
  case $words[2] in
%s  esac
  if ((CURRENT == 2)); then choices='%s'; elif [[ $PREFIX != -* ]]; then _files; return; fi
  compadd -- ${=choices}
}
if [[ $funcstack[1] == _sluice ]]; then _sluice; else compdef _sluice sluice; fi
)";
    const std::string all = absl::StrJoin(names, " ");
    return shell_ == "bash" ? absl::StrFormat(kBash, cases, all)
                            : absl::StrFormat(kZsh, cases, all);
  }

  std::string ForFish() const {
    std::string script;
    for (const auto& command : commands_) {
      absl::StrAppendFormat(&script,
                            "complete -c sluice -f -n __fish_use_subcommand -a %s -d '%s'\n",
                            command->name, absl::StrReplaceAll(command->help, {{"'", "\\'"}}));
      for (const std::string& name : LongOptions(*command)) {
        absl::StrAppendFormat(&script,
                              "complete -c sluice -n '__fish_seen_subcommand_from %s' -l %s\n",
                              command->name, name.substr(2));
      }
    }
    return script;
  }

  const Commands& commands_;
  std::string shell_;
};

}  // namespace

void AddCompletion(Commands& commands) {
  commands.push_back(std::make_unique<CompletionCommand>(commands));
}

}  // namespace sluice::cli
