#include <climits>

#include "absl/strings/numbers.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/base/units.h"
#include "server/cli/client_command.h"
#include "server/cli/commands.h"
#include "server/cli/load.h"
#include "server/cli/output.h"
#include "server/job/limits.h"

namespace sluice::cli {
namespace {

absl::StatusOr<double> ParseRate(const std::string& text) {
  if (double rate = 0; absl::SimpleAtod(text, &rate) && rate >= 0.001 && rate <= 1e9) return rate;
  return absl::InvalidArgumentError(Quote(text) + " is not a number between 0.001 and 1e9");
}

class BenchCommand final : public ClientCommand {
 public:
  BenchCommand()
      : ClientCommand("bench", "Put a category under load; report rate, latency and refusals",
                      "sluice bench sleep 50ms --rate 500 --duration 10s") {
    DeclareJob(load_.job);
    Bytes("payload,--payload", "TEXT", payload_, "What each job sends");
    Parsed("--size", "BYTES", size_, &ParseBytes, "Or send this much (default 64)").excludes =
        "--payload";
    Time("-d,--duration", load_.duration, "How long to send for (default 5s)");
    Number("-n,--jobs", load_.jobs, 1, INT_MAX, "Send this many, and stop");
    Parsed("-r,--rate", "N", load_.rate, &ParseRate, "Jobs a second, whatever the server does");
    Number("-c,--concurrency", load_.concurrency, 1, 1'000'000,
           "Most jobs in flight (default 64; 1000 with --stream; 100000 with --rate)");
    Number("--connections", load_.connections, 1, 1000, "Connections (default 1)");
    Time("--deadline", load_.deadline, "Each call's deadline");
    Flag("--stream", load_.stream, "Use RunStream, not Run");
    Number("--batch", load_.batch, 1, kMaxJobsPerMessage, "Most jobs in a message (default 256)")
        .needs = "--stream";
    Flag("--wait-for-room", load_.wait_for_room, "Wait when the pool is full").needs = "--stream";
    Flag("--json", json_, "Print the report as JSON");
  }

 private:
  absl::Status Run(Client& /*client*/) override {
    if (size_ > kHighestMaxPayload) {
      return absl::InvalidArgumentError("--size: the limit is " + FormatBytes(kHighestMaxPayload));
    }
    load_.job.set_payload(payload_.value_or(std::string(size_, 'x')));
    if (load_.duration == kForever && !load_.jobs) load_.duration = std::chrono::seconds(5);
    const int closed_loop = load_.stream ? 1000 : 64;
    if (load_.concurrency == 0) load_.concurrency = load_.rate ? 100'000 : closed_loop;

    BenchReport report;
    const TimePoint start = Clock::Steady().Now();
    absl::Status status = GenerateLoad(server(), load_, report);
    const Duration elapsed = Clock::Steady().Now() - start;
    status.Update(report.Verdict());
    if (status.ok() || report.measured()) {
      SLUICE_RETURN_IF_ERROR(Print(json_ ? report.Json(elapsed) : report.Text(elapsed)));
    }
    return status;
  }

  BenchOptions load_;
  std::optional<std::string> payload_;
  int64_t size_ = 64;
  bool json_ = false;
};

}  // namespace

void AddBench(Commands& commands) { commands.push_back(std::make_unique<BenchCommand>()); }

}  // namespace sluice::cli
