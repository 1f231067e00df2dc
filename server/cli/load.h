#pragma once

#include <optional>

#include "server/cli/bench_report.h"
#include "server/cli/client.h"

namespace sluice::cli {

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
};

// Sends jobs as `options` say, and waits for them all.
absl::Status GenerateLoad(const ClientOptions& server, const BenchOptions& options,
                          BenchReport& report);

}  // namespace sluice::cli
