#include "server/config/child_settings.h"

#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "server/base/text.h"
#include "server/config/program.h"

namespace sluice {
namespace {

constexpr std::array kInheritedVariables = {"PATH", "HOME", "LANG", "TZ", "TMPDIR"};

void Inherit(const std::string& name, CommandConfig& command) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the server never changes its environment.
  if (const char* value = std::getenv(name.c_str())) command.environment[name] = value;
}

bool CheckVariable(Reader& reader, const Node& node, const std::string& name) {
  if (!IsName(name, "_") || absl::ascii_isdigit(name[0])) {
    reader.Report({.line = node.line}, Quote(name) + " is not a name for an environment variable");
  } else if (absl::StartsWith(name, "SLUICE_HEADER_") || name == "SLUICE_JOB_ID" ||
             name == "SLUICE_CATEGORY" || name == "SLUICE_ATTEMPT") {
    reader.Report({.line = node.line}, Quote(name) + " is set by sluice for each job");
  } else {
    return true;
  }
  return false;
}

}  // namespace

CommandConfig DefaultCommand(const Reader& reader) {
  CommandConfig command{.directory = reader.directory()};
  for (const char* name : kInheritedVariables) Inherit(name, command);
  return command;
}

void ReadPassEnv(Reader& reader, const Node& node, CommandConfig& command) {
  for (const Node& item : reader.Items(node, "[AWS_REGION]")) {
    const auto name = reader.Text(item);
    if (name && CheckVariable(reader, item, *name)) Inherit(*name, command);
  }
}

void ReadEnv(Reader& reader, const Node& node, CommandConfig& command) {
  for (const Node& variable : reader.Entries(node)) {
    if (!CheckVariable(reader, variable, variable.key)) continue;
    Assign(command.environment[variable.key], reader.Text(variable));
  }
}

void ReadArguments(Reader& reader, const Node& node, CommandConfig& command) {
  const size_t problems_before = reader.problem_count();
  for (const Node& item : reader.Items(node, "[gzip, -c]; there is no shell")) {
    command.arguments.push_back(reader.Text(item).value_or(""));
  }
  if (reader.problem_count() > problems_before) return;
  if (command.arguments.empty()) return reader.Report(node, "the list names no program");
  FindProgram(reader, node, command);
}

}  // namespace sluice
