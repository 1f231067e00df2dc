#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "pools/clock.h"

namespace sluice::cli {

// An option or a positional argument.
struct Option {
  std::string names;  // Such as `-c,--config`, or a word with no dash for a positional argument.
  std::string kind;   // What --help shows for its value. Empty for a flag.
  std::string help;
  std::function<absl::Status(const std::string&)> set;  // Called with each value.
  bool required = false;
  bool repeated = false;
  // The long name of another option, declared earlier.
  std::string needs;
  std::string excludes;
  std::string variable;  // In the environment, for when the option is absent.
  std::string group;     // A heading of its own in --help.
};

// One command. Its constructor declares the options, which are set before Run. The parser, the
// help and the shell's completion all come from that declaration.
class Command {
 public:
  virtual ~Command() = default;

  // Prints its results on standard output. The caller prints the error.
  virtual absl::Status Run() = 0;

  const std::string name;
  const std::string help;
  const std::string example;
  std::deque<Option> options;

 protected:
  Command(std::string name, std::string help, std::string example)
      : name(std::move(name)), help(std::move(help)), example(std::move(example)) {}

  // An option whose text goes through `parse`, which returns an absl::StatusOr.
  Option& Parsed(const char* names, const char* kind, auto& target, auto parse, const char* text) {
    const auto set = [&target, parse](const std::string& given) {
      auto value = parse(given);
      if (value.ok()) target = *value;
      return value.status();
    };
    return options.emplace_back(Option{names, kind, text, set});
  }
  template <typename Integer>
  Option& Number(const char* names, Integer& target, int low, int high, const char* text) {
    const auto parse = [low, high](const std::string& given) {
      return ParseNumber(given, low, high);
    };
    return Parsed(names, "N", target, parse, text);
  }
  // UTF-8 only, because a protobuf string cannot hold anything else.
  Option& Text(const char* names, const char* kind, auto& target, const char* text) {
    return Parsed(names, kind, target, &ParseText, text);
  }
  // As Text, where an empty value is more likely an unset shell variable than a wish.
  Option& Name(const char* names, auto& target, const char* text) {
    const auto parse = [](const std::string& given) {
      return given.empty() ? absl::InvalidArgumentError("it is empty") : ParseText(given);
    };
    return Parsed(names, "NAME", target, parse, text);
  }
  Option& Bytes(const char* names, const char* kind, auto& target, const char* text) {
    const auto keep = [](const std::string& given) { return absl::StatusOr<std::string>(given); };
    return Parsed(names, kind, target, keep, text);
  }
  Option& Time(const char* names, Duration& target, const char* text);
  Option& Flag(const char* names, bool& target, const char* text);
  // `choices` is such as `text|json`.
  Option& Choice(const char* names, const char* choices, std::string& target, const char* text);

 private:
  static absl::StatusOr<int> ParseNumber(const std::string& text, int low, int high);
  static absl::StatusOr<std::string> ParseText(const std::string& text);
};

using Commands = std::vector<std::unique_ptr<Command>>;

// Runs the command that the arguments choose, and returns the exit status.
int ParseAndRun(const Commands& commands, int argc, char** argv);

}  // namespace sluice::cli
