#include "server/app/serve.h"

#include "absl/cleanup/cleanup.h"
#include "server/app/server.h"
#include "server/app/signals.h"
#include "server/base/status_macros.h"
#include "server/process/init.h"

namespace sluice {
namespace {

constexpr Duration kWarmCheckInterval = std::chrono::milliseconds(5);

}  // namespace

absl::Status Serve(const ConfigSource& source, const Functions& functions, LogFormat log_format) {
  SLUICE_ASSIGN_OR_RETURN(config, LoadConfig(source));
  StepAsideFromInit();
  TakeOverSignals();
  RaiseDescriptorLimit();
  StartLogging(log_format);
  const absl::Cleanup flush_log = StopLogging;
  {
    SLUICE_ASSIGN_OR_RETURN(resources, Resources::Open(config));
    Server server(source, config, functions, std::move(resources));
    SLUICE_RETURN_IF_ERROR(server.Start(config));
    while (true) {
      const Signal signal =
          AwaitSignal(server.BecomeReady() ? kNever : Clock::Steady().Now() + kWarmCheckInterval);
      if (signal == Signal::kStop) break;
      if (signal == Signal::kReload) server.Reload();
    }
    server.Drain();
  }
  Log(LogLevel::kInfo, "stopped");
  return absl::OkStatus();
}

}  // namespace sluice
