#include "server/cli/client_command.h"

#include <cstdlib>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "server/base/file.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/config/address.h"
#include "server/config/certificates.h"

namespace sluice::cli {
namespace {

absl::StatusOr<std::string> ParseServer(const std::string& text) {
  if (!absl::StartsWith(text, "http://") && !absl::StartsWith(text, "https://")) return text;
  return absl::InvalidArgumentError("write HOST:PORT, with no http:// or https:// before it");
}

absl::StatusOr<std::string> ReadSmallFile(const std::string& path) {
  return ReadFile(path, size_t{1} << 20);
}

// The error never repeats the text.
absl::StatusOr<std::string> ParseToken(absl::string_view text) {
  text = absl::StripAsciiWhitespace(absl::StripPrefix(text, "\xEF\xBB\xBF"));
  if (IsName(text, "_") && absl::StartsWith(text, kTokenPrefix)) return std::string(text);
  return absl::InvalidArgumentError(
      "expected a token from 'sluice token new', which starts with sluice_, and nothing else");
}

absl::StatusOr<std::string> ReadToken(const std::string& path) {
  if (absl::StartsWith(path, "sluice_") && !std::filesystem::exists(path)) {
    return absl::InvalidArgumentError("give the name of a file that holds the token");
  }
  SLUICE_ASSIGN_OR_RETURN(text, ReadSmallFile(path));
  return ParseToken(text);
}

}  // namespace

ClientCommand::ClientCommand(std::string name, std::string help, std::string example)
    : Command(std::move(name), std::move(help), std::move(example)) {
  Parsed("--addr", "ADDR", server_.address, &ParseServer,
         "The server, as HOST:PORT or unix:PATH (default 127.0.0.1:50051)")
      .variable = "SLUICE_ADDR";
  Parsed("--token-file", "FILE", server_.token, &ReadToken,
         "Holds the token; or set SLUICE_TOKEN to the token");
  Flag("--tls", server_.tls, "Use TLS, and trust the system's authorities");
  Parsed("--tls-ca", "FILE", server_.tls_ca, &ReadSmallFile, "Use TLS, and trust this authority")
      .variable = "SLUICE_TLS_CA";
  Text("--tls-name", "NAME", server_.tls_name, "The name to expect in the server's certificate")
      .variable = "SLUICE_TLS_NAME";
  Parsed("--tls-cert", "FILE", server_.tls_cert, &ReadSmallFile, "The client's certificate")
      .variable = "SLUICE_TLS_CERT";
  Parsed("--tls-key", "FILE", server_.tls_key, &ReadSmallFile, "Its key").variable =
      "SLUICE_TLS_KEY";
  Flag("--allow-plaintext", allow_plaintext_, "Send a token to another machine without TLS");
  for (Option& option : options) {
    option.group = "Connection";
    option.set = [this, &option, set = option.set](const std::string& text) {
      absl::StrAppend(&connection_flags_, " ", option.names, text.empty() ? "" : " ", text);
      return set(text);
    };
  }
}

absl::Status ClientCommand::Run() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment.
  const char* variable = std::getenv("SLUICE_TOKEN");
  if (server_.token.empty() && variable != nullptr && *variable != '\0') {
    const absl::StatusOr<std::string> token = ParseToken(variable);
    if (!token.ok()) {
      return absl::InvalidArgumentError(absl::StrCat("SLUICE_TOKEN: ", token.status().message()));
    }
    server_.token = *token;
  }
  if (server_.tls_cert.empty() != server_.tls_key.empty()) {
    return absl::InvalidArgumentError("--tls-cert and --tls-key go together");
  }
  // gRPC's own errors do not say which of these is at fault.
  if (!server_.tls_ca.empty()) SLUICE_RETURN_IF_ERROR(CheckAuthorities("--tls-ca", server_.tls_ca));
  if (!server_.tls_cert.empty()) {
    SLUICE_RETURN_IF_ERROR(
        CheckCertificates({"--tls-cert", "--tls-key"}, {server_.tls_cert, server_.tls_key})
            .status());
  }
  const absl::StatusOr<Address> address = Address::Parse(server_.address);
  if (!server_.token.empty() && !server_.uses_tls() && !allow_plaintext_ &&
      !(address.ok() && address->is_local())) {
    return absl::FailedPreconditionError(
        "the token would cross the network in the clear; add --tls or --tls-ca, or else "
        "--allow-plaintext");
  }
  Client client(server_);
  return Run(client);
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
