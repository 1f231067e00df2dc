#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "server/base/log.h"
#include "server/cli/client.h"
#include "server/config/load.h"

// One function for each command. It prints its results on standard output. The caller prints the
// error that it returns.
namespace sluice::cli {

absl::Status ServeCommand(const ConfigSource& source, LogFormat log_format);
absl::Status CheckCommand(const ConfigSource& source);

struct RunOptions {
  v1::RunRequest job;  // All but the payload.
  std::optional<std::string> payload;
  Duration deadline = kForever;
};
absl::Status RunCommand(Client& client, const RunOptions& options);
absl::Status RunLinesCommand(Client& client, const RunOptions& options);

absl::Status PoolsCommand(Client& client, const std::string& pattern, bool json);

struct ResizeOptions {
  std::string pool;
  int size = 0;
  std::optional<int> max;
  std::string address_flag;  // To repeat in a command that is suggested.
};
absl::Status ResizeCommand(Client& client, const ResizeOptions& options);

absl::Status HealthCommand(Client& client);

struct BenchOptions {
  v1::RunRequest job;
  Duration deadline = kForever;
  Duration duration = kForever;
  std::optional<int64_t> jobs;
  std::optional<double> rate;  // Jobs a second. None for a closed loop.
  int concurrency = 0;         // Jobs in flight at most.
  int connections = 1;
  bool stream = false;
  int batch = 256;
  bool wait_for_room = false;
  bool json = false;
};
absl::Status BenchCommand(const ClientOptions& client, const BenchOptions& options);

}  // namespace sluice::cli
