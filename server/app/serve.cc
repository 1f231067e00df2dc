#include "server/app/serve.h"

#include <unistd.h>

#include <csignal>

#include "absl/cleanup/cleanup.h"
#include "metrics/exposition.h"
#include "metrics/pool_collector.h"
#include "metrics/process_collector.h"
#include "server/api/api.h"
#include "server/app/signals.h"
#include "server/base/status_macros.h"
#include "server/base/units.h"
#include "server/control/schedules.h"
#include "server/http/http_server.h"
#include "server/process/init.h"
#include "server/process/run_to_end.h"
#include "server/rpc/rpc_server.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

// After the grace: time for aborted jobs to stop and for their replies to leave.
constexpr auto kTimeToExit = std::chrono::ceil<std::chrono::seconds>(kKillGrace + 2s);
constexpr Duration kDrainCheckInterval = 2ms;
constexpr PoolOptions kErrands = {
    .type = PoolType::kScaling, .core = 0, .max = 16, .queue_size = 256};

TimePoint Now() { return Clock::Steady().Now(); }

// The parts of a server, each after those that it uses.
class Server {
 public:
  explicit Server(const Config& config) : config_(config), gate_(config.auth) {}

  absl::Status Start() {
    SLUICE_RETURN_IF_ERROR(control_.Start(config_));
    SLUICE_ASSIGN_OR_RETURN(rpc, RpcServer::Start(config_, api_));
    rpc_ = std::move(rpc);
    SLUICE_ASSIGN_OR_RETURN(http, HttpServer::Start(config_.http, MakePages()));
    http_ = std::move(http);
    schedules_.Apply(config_.schedules);
    Log(LogLevel::kInfo, "serving",
        {{"grpc", rpc_->address().ToString()},
         {"http", http_->address().ToString()},
         {"pools", config_.pools.size()},
         {"categories", config_.categories.size()}});
    return absl::OkStatus();
  }

  // Both ports stay open throughout, so that late callers get our own UNAVAILABLE, which proves
  // that their job never started. Another signal cuts the waiting short.
  void Drain() {
    Log(LogLevel::kInfo, "draining",
        {{"delay", FormatDuration(config_.shutdown_delay)},
         {"grace", FormatDuration(config_.shutdown_grace)}});
    health_.serving = false;
    schedules_.Stop();
    rpc_->WakeStreams();
    const bool hurried = AwaitStopSignal(Now() + config_.shutdown_delay);
    pools_.Shutdown();
    const TimePoint end = hurried ? Now() : Now() + config_.shutdown_grace;
    if (!Await(end, [this] { return pools_.AwaitTermination(Now()); })) {
      int64_t left = 0;
      for (const PoolSnapshot& pool : pools_.Snapshot()) left += pool.running + pool.queue_depth;
      Log(LogLevel::kWarning, "aborting the jobs that are left", {{"jobs", left}});
    } else if (rpc_->CloseJobStreams(); !Await(end, [this] { return rpc_->RepliesAreOut(); })) {
      Log(LogLevel::kWarning, "some callers have not taken their results");
    }
    // A handler that ignores its stop token, or a log that nobody reads, cannot keep us here.
    std::signal(SIGALRM, [](int) { _exit(1); });
    alarm(kTimeToExit.count());
    pools_.Abort();
    errands_->Abort();
    pools_.AwaitTermination();
  }

 private:
  // False if `until` or a stop signal comes first.
  static bool Await(TimePoint until, auto done) {
    while (!done()) {
      if (Now() >= until || AwaitStopSignal(std::min(until, Now() + kDrainCheckInterval)))
        return false;
    }
    return true;
  }

  Pages MakePages() const {
    return {
        {"/healthz",
         [] {
           return Page{200, "ok\n"};
         }},
        {"/readyz",
         [this] {
           return health_.serving ? Page{200, "ok\n"} : Page{503, "draining\n"};
         }},
        {"/metrics",
         [this] {
           return Page{
               200, Expose({&pool_metrics_, &job_metrics_, &schedule_metrics_, &process_metrics_}),
               kExpositionContentType};
         }},
    };
  }

  const Config& config_;
  const Gate gate_;
  Health health_;
  Watchdog watchdog_;
  JobCollector job_metrics_;
  ScheduleCollector schedule_metrics_;
  ProcessCollector process_metrics_;
  Timers timers_;
  Registry pools_{timers_};
  PoolCollector pool_metrics_{pools_};
  Dispatcher dispatcher_;
  Control control_{pools_, dispatcher_, job_metrics_, watchdog_};
  Schedules schedules_{timers_, dispatcher_, schedule_metrics_};
  const std::unique_ptr<Pool> errands_ = *Pool::Create("errands", kErrands, timers_);
  const Backend backend_{pools_, dispatcher_,       control_, health_,
                         gate_,  config_.node_name, *errands_};
  const Api api_ = MakeApi(backend_);
  std::unique_ptr<HttpServer> http_;
  std::unique_ptr<RpcServer> rpc_;
};

}  // namespace

absl::Status Serve(const Config& config, LogFormat log_format) {
  StepAsideFromInit();
  TakeOverSignals();
  RaiseDescriptorLimit();
  StartLogging(log_format);
  const absl::Cleanup flush_log = StopLogging;
  {
    Server server(config);
    SLUICE_RETURN_IF_ERROR(server.Start());
    AwaitStopSignal(kNever);
    server.Drain();
  }
  Log(LogLevel::kInfo, "stopped");
  return absl::OkStatus();
}

}  // namespace sluice
