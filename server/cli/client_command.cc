#include "server/cli/client_command.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "server/base/text.h"

namespace sluice::cli {
namespace {

absl::StatusOr<std::string> ParseServer(const std::string& text) {
  if (!absl::StartsWith(text, "http://") && !absl::StartsWith(text, "https://")) return text;
  return absl::InvalidArgumentError("write HOST:PORT, with no http:// or https:// before it");
}

}  // namespace

ClientCommand::ClientCommand(std::string name, std::string help, std::string example)
    : Command(std::move(name), std::move(help), std::move(example)) {
  Parsed("--addr", "ADDR", server_.address, &ParseServer,
         "The server, as HOST:PORT or unix:PATH (default 127.0.0.1:50051)")
      .variable = "SLUICE_ADDR";
}

void ClientCommand::DeclareJob(v1::RunRequest& job) {
  Text("category", "NAME", *job.mutable_category(), "The job's category").required = true;
  const auto add_header = [&job](const std::string& header) {
    const std::vector<std::string> parts = absl::StrSplit(header, absl::MaxSplits('=', 1));
    if (parts.size() != 2 || !IsUtf8(header)) {
      return absl::InvalidArgumentError(Quote(header) + " is not NAME=VALUE in UTF-8");
    }
    if (job.mutable_headers()->insert({parts[0], parts[1]}).second) return absl::OkStatus();
    return absl::InvalidArgumentError(Quote(parts[0]) + " is given twice");
  };
  options.push_back(
      {"-H,--header", "NAME=VALUE", "A header for the handler; may be repeated", add_header});
  options.back().repeated = true;
  const auto set_priority = [&job](const std::string& word) {
    v1::Priority priority{};
    if (!v1::Priority_Parse("PRIORITY_" + absl::AsciiStrToUpper(word), &priority)) {
      return absl::InvalidArgumentError(Quote(word) + " is not high, normal or low");
    }
    job.set_priority(priority);
    return absl::OkStatus();
  };
  options.push_back({"--priority", "high|normal|low", "Its place in the queue", set_priority});
  Text("--key", "TEXT", *job.mutable_key(), "Jobs that share a key run one at a time, in order");
}

}  // namespace sluice::cli
