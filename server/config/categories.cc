#include "server/config/categories.h"

#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/base/text.h"
#include "server/base/units.h"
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

void CheckName(Reader& reader, const Node& entry) {
  const std::string& name = entry.key;
  if (name.empty() || name.size() > kMaxCategoryBytes || CleanText(name) != name) {
    reader.Report(entry, absl::StrCat("a category's name is 1 to ", kMaxCategoryBytes,
                                      " bytes of text with no control characters"));
  } else if (name.find('*') < name.size() - 1) {
    reader.Report(entry, "* may stand only at the end of a category's name");
  } else if (name.front() == '/') {
    reader.Report(entry, "names that start with / are reserved for gRPC methods");
  }
}

// Reads one category. Each key's value waits here until all are known.
class CategoryReader {
 public:
  CategoryReader(Reader& reader, const Node& entry) : reader_(reader), entry_(entry) {
    for (const char* name : kInheritedVariables) Inherit(name, command_);
    command_.directory = reader.directory();
  }

  CategoryConfig Read(const Config& config) {
    reader_.Fields(
        entry_, {
                    {"pool", [this](auto& node) { pool_ = &node; }},
                    {"timeout", [this](auto& node) { ReadTimeout(node); }},
                    {"max_payload", [this](auto& node) { ReadMaxPayload(node); }},
                    {"force", [this](auto& node) { Assign(category_.force, reader_.Flag(node)); }},
                    {"pass_env", [this](auto& node) { ReadPassEnv(node); }},
                    {"env", [this](auto& node) { ReadEnv(node); }},
                    {"final_exit_codes", [this](auto& node) { ReadExitCodes(node); }},
                    {"builtin", [this](auto& node) { ReadBuiltin(node); }},
                    {"command", [this](auto& node) { ReadCommand(node); }},
                });
    if (handlers_ != 1) {
      reader_.Report(entry_,
                     "a category needs one handler, such as 'command: [gzip, -c]' or "
                     "'builtin: echo'");
    }
    if (pool_ == nullptr) {
      reader_.Report(entry_, "pool is missing; name the pool that runs this category's jobs");
    } else if (const auto pool = reader_.Text(*pool_)) {
      category_.pool = *pool;
      reader_.Check(*pool_, config.CheckRoute(category_));
    }
    return category_;
  }

 private:
  void ReadTimeout(const Node& node) {
    Assign(category_.timeout, node.text == "none" ? kForever : reader_.Time(node));
    if (category_.timeout == Duration::zero()) {
      reader_.Report(node, "no job can finish in 0s; write none for no timeout");
    }
  }

  void ReadMaxPayload(const Node& node) {
    Assign(category_.max_payload, reader_.Bytes(node));
    if (category_.max_payload > kHighestMaxPayload) {
      reader_.Report(node, "the limit is " + FormatBytes(kHighestMaxPayload));
    }
  }

  void ReadPassEnv(const Node& node) {
    command_only_ = &node;
    for (const Node& item : reader_.Items(node, "[AWS_REGION]")) {
      const auto name = reader_.Text(item);
      if (name && CheckVariable(reader_, item, *name)) Inherit(*name, command_);
    }
  }

  void ReadEnv(const Node& node) {
    command_only_ = &node;
    for (const Node& variable : reader_.Entries(node)) {
      if (!CheckVariable(reader_, variable, variable.key)) continue;
      Assign(command_.environment[variable.key], reader_.Text(variable));
    }
  }

  void ReadExitCodes(const Node& node) {
    command_only_ = &node;
    for (const Node& item : reader_.Items(node, "[2, 64]")) {
      if (const auto code = reader_.Integer(item, 1, 255)) command_.final_exit_codes.insert(*code);
    }
  }

  void ReadBuiltin(const Node& node) {
    ++handlers_;
    Assign(category_.handler, reader_.Choice<Builtin>(node, kBuiltinNames));
    if (command_only_ != nullptr) reader_.Report(*command_only_, "a builtin has no such setting");
  }

  void ReadCommand(const Node& node) {
    ++handlers_;
    const size_t problems_before = reader_.problem_count();
    for (const Node& item : reader_.Items(node, "[gzip, -c]; there is no shell")) {
      command_.arguments.push_back(reader_.Text(item).value_or(""));
    }
    if (reader_.problem_count() > problems_before) return;
    if (command_.arguments.empty()) return reader_.Report(node, "the list names no program");
    FindProgram(reader_, node, command_);
    category_.handler = command_;
  }

  Reader& reader_;
  const Node& entry_;
  CategoryConfig category_;
  CommandConfig command_;
  const Node* pool_ = nullptr;
  const Node* command_only_ = nullptr;
  int handlers_ = 0;
};

}  // namespace

void ReadCategories(Reader& reader, const Node& section, Config& config) {
  const std::span<const Node> entries = reader.Entries(section);
  if (!reader.CheckCount(section, entries.size(), kMaxCategories)) return;
  for (const Node& entry : entries) {
    CheckName(reader, entry);
    config.categories[entry.key] = CategoryReader(reader, entry).Read(config);
  }
}

}  // namespace sluice
