#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "absl/strings/string_view.h"
#include "pools/clock.h"

namespace sluice {

enum class Builtin : uint8_t { kEcho, kSha256, kSleep, kSpin };
inline constexpr auto kBuiltinNames =
    std::to_array<absl::string_view>({"echo", "sha256", "sleep", "spin"});

struct CommandConfig {
  bool operator==(const CommandConfig&) const = default;

  std::string program;  // The absolute path of arguments[0].
  std::vector<std::string> arguments;
  std::string directory;
  std::map<std::string, std::string> environment;  // Whole, but for the job's own variables.
  std::set<int> final_exit_codes;
};

struct WorkerConfig {
  bool operator==(const WorkerConfig&) const = default;

  CommandConfig command;
  int min_workers = 0;
  Duration start_timeout = std::chrono::minutes(1);
  Duration idle_timeout = std::chrono::minutes(5);
  Duration max_age = kForever;
  std::optional<int> max_jobs;
  std::optional<int64_t> max_memory;
};

// For calls that the server makes. It holds PEM and not paths, so a reload sees a replaced file.
struct OutboundTls {
  bool operator==(const OutboundTls&) const = default;

  std::string ca;  // Empty for the system's authorities.
  std::string cert;
  std::string key;
  std::string name;  // To expect in the service's certificate. Empty for its host.
};

struct HttpConfig {
  bool operator==(const HttpConfig&) const = default;

  std::string url;
  std::string host;  // With the port. Errors show this, since the rest may hold a secret.
  std::string proxy;
  std::map<std::string, std::string> headers;
  OutboundTls tls;
};

struct GrpcConfig {
  bool operator==(const GrpcConfig&) const = default;

  std::string target;
  std::optional<OutboundTls> tls;
};

struct FunctionConfig {
  bool operator==(const FunctionConfig&) const = default;

  std::string name;
};

using HandlerConfig =
    std::variant<Builtin, CommandConfig, WorkerConfig, HttpConfig, GrpcConfig, FunctionConfig>;

// The functions that the program has registered, and whether each takes batches.
using FunctionNames = std::map<std::string, bool>;

}  // namespace sluice
