#include "server/app/server.h"

#include <unistd.h>

#include <csignal>

#include "metrics/exposition.h"
#include "server/api/replicas.h"
#include "server/app/signals.h"
#include "server/base/own_pool.h"
#include "server/base/status_macros.h"
#include "server/base/units.h"
#include "server/process/run_to_end.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

// After the grace: time for aborted jobs to stop and for their replies to leave.
constexpr auto kTimeToExit = std::chrono::ceil<std::chrono::seconds>(kKillGrace + 2s);
constexpr Duration kTimeToStoreTheLast = 1500ms;
constexpr Duration kDrainCheckInterval = 2ms;

// False if `until` or a stop signal comes first.
bool Await(TimePoint until, auto done) {
  while (!done()) {
    if (SteadyNow() >= until ||
        AwaitSignal(std::min(until, SteadyNow() + kDrainCheckInterval)) == Signal::kStop) {
      return false;
    }
  }
  return true;
}

}  // namespace

Server::Server(const ConfigSource& source, const Config& config, const Functions& functions,
               Resources resources)
    : resources_(std::move(resources)),
      handlers_(functions),
      waiting_bytes_(config.limits.request_memory),
      waiters_(config.limits.streams),
      backlog_(resources_.jobs == nullptr
                   ? nullptr
                   : std::make_unique<Backlog>(*resources_.jobs, pools_, dispatcher_, timers_)),
      control_(source, rollout_, journal_, resources_.group.get(), timers_,
               [this](const Config& next) {
                 gate_.Update(next.auth);
                 if (backlog_ != nullptr) backlog_->Follow(next);
               }),
      errands_(MakeOwnPool("errands", timers_, 8, 256)),
      store_calls_(MakeOwnPool("store-calls", timers_, 4, 10000)),
      samplers_(MakeOwnPool("samplers", timers_, 8, 256)) {}

Server::~Server() {
  handlers_.Abort();
  resources_.listener->Stop();
  resources_.http.reset();
}

absl::Status Server::Start(const Config& config) {
  if (config.tls) {
    SLUICE_ASSIGN_OR_RETURN(certificates, CertificateWatch::Start(*config.tls, timers_, *errands_));
    certificates_ = std::move(certificates);
  }
  SLUICE_ASSIGN_OR_RETURN(rpc, RpcServer::Start(config, api_, certificates_.get(), timers_));
  rpc_ = std::move(rpc);
  SLUICE_RETURN_IF_ERROR(control_.Start(config));
  recorder_.Start();
  AddValueMetrics();
  BecomeReady();
  if (resources_.group != nullptr) {
    membership_ = std::make_unique<Membership>(*resources_.group, control_, timers_,
                                               [this] { return DescribeReplica(backend_); });
  }
  resources_.listener->Start(
      [this](int listener, int connection) { rpc_->Adopt(listener, connection); });
  StartHttp(config);
  const std::shared_ptr<const Live> live = control_.live();
  Log(LogLevel::kInfo, "serving",
      {{"grpc", resources_.listener->address().ToString()},
       {"http", resources_.http->address().ToString()},
       {"pools", live->config->pools.size()},
       {"categories", config.categories.size()},
       {"live_changes", live->overrides.size()}});
  return absl::OkStatus();
}

bool Server::BecomeReady() {
  if (health_.state == Health::State::kWarming && dispatcher_.routes()->IsWarm()) {
    health_.state = Health::State::kServing;
    rpc_->WakeStreams();
  }
  return health_.state != Health::State::kWarming;
}

void Server::Reload() {
  Async(control_.thread(), [this] { return control_.Reload({kSignalCaller, "reload"}); });
}

// Both ports stay open throughout, so that late callers get our own UNAVAILABLE, which proves that
// their job never started.
void Server::Drain() {
  const std::shared_ptr<const Config> config = control_.live()->config;
  Log(LogLevel::kInfo, "draining",
      {{"delay", FormatDuration(config->shutdown_delay)},
       {"grace", FormatDuration(config->shutdown_grace)}});
  health_.state = Health::State::kDraining;
  schedules_.Stop();
  if (backlog_ != nullptr) backlog_->StopClaiming();
  rpc_->WakeStreams();
  const TimePoint delay_end = SteadyNow() + config->shutdown_delay;
  const bool hurried = !Await(kNever, [&] { return SteadyNow() >= delay_end; });
  control_.Stop();
  if (backlog_ != nullptr) backlog_->StopTakingIn();
  pools_.Shutdown();
  const TimePoint end = hurried ? SteadyNow() : SteadyNow() + config->shutdown_grace;
  const bool drained = Await(end, [this] { return pools_.AwaitTermination(SteadyNow()); });
  if (resources_.group != nullptr && !Await(end, [this] { return !backlog_->holds_jobs(); }) &&
      drained) {
    Log(LogLevel::kWarning, "some results are not stored yet, so their jobs may run again");
  }
  if (backlog_ != nullptr) backlog_->CloseWatchers();
  if (!drained) {
    int64_t left = 0;
    for (const PoolSnapshot& pool : pools_.Snapshot()) left += pool.running + pool.queue_depth;
    Log(LogLevel::kWarning, "aborting the jobs that are left", {{"jobs", left}});
  } else if (rpc_->CloseJobStreams(); !Await(end, [this] {
               return rpc_->RepliesAreOut() && resources_.http->RepliesAreOut();
             })) {
    Log(LogLevel::kWarning, "some callers have not taken their results");
  }
  // A handler that ignores its stop token, or a log that nobody reads, cannot keep us here.
  std::signal(SIGALRM, [](int) { _exit(1); });
  alarm(kTimeToExit.count());
  pools_.Abort();
  handlers_.Abort();
  errands_->Abort();
  store_calls_->Abort();
  samplers_->Abort();
  pools_.AwaitTermination();
  if (resources_.database != nullptr)
    resources_.database->GiveUpAt(SteadyNow() + kTimeToStoreTheLast);
}

v1::Replica Server::Identity() const {
  v1::Replica identity;
  if (resources_.group != nullptr)
    identity.set_id(absl::StrCat(absl::Hex(resources_.group->replica(), absl::kZeroPad16)));
  identity.set_address(resources_.listener->address().ToString());
  ToProto(WallTime(std::chrono::system_clock::now()), identity.mutable_start_time());
  return identity;
}

void Server::AddValueMetrics() {
  ValueCollector& values = value_metrics_;
  values.AddGauge("sluice_config_version", "Rises with each change of the settings.",
                  [this] { return control_.live()->version; });
  values.AddGauge("sluice_config_saved", "0 while a change could not be saved.",
                  [this] { return control_.is_saved(); });
  values.AddGauge("sluice_config_last_reload_successful", "0 if the last reload failed.",
                  [this] { return control_.last_reload_succeeded(); });
  values.AddCounter("sluice_config_reload_failures_total",
                    "Reloads that changed nothing for a fault.",
                    [this] { return control_.reload_failures(); });
  values.AddCounter("sluice_calls_denied_total", "Calls that lacked a valid token or a role.",
                    [this] { return gate_.denials(); });
  values.AddCounter("sluice_connections_refused_total", "Connections past the limit.",
                    [this] { return resources_.listener->refused(); });
  if (certificates_ == nullptr) return;
  values.AddGauge("sluice_tls_certificate_expiry_timestamp_seconds",
                  "When the certificate in use expires.",
                  [this] { return Seconds(certificates_->expiry().time_since_epoch()); });
  values.AddCounter("sluice_tls_reload_failures_total", "Looks that found the TLS files unusable.",
                    [this] { return certificates_->failures(); });
}

BacklogSnapshot Server::SnapshotBacklog() const {
  BacklogSnapshot backlog = backlog_ != nullptr ? backlog_->Snapshot() : BacklogSnapshot();
  for (const auto& pool : pools_.pools()) backlog.due_by_pool.try_emplace(pool->name());
  return backlog;
}

Recorder::Surroundings Server::LookAround() const {
  return {SnapshotBacklog().due_by_pool, control_.live()->config->processors};
}

void Server::StartHttp(const Config& config) {
  json_calls_ = std::make_unique<JsonCalls>(api_, config, timers_);
  HttpServer::Service service{
      std::bind_front(&Site::Answer, Site(MakePages(), *json_calls_, control_))};
  if (config.tls) {
    service.certificates = [this] { return certificates_->current(); };
    service.require_client_cert = config.tls->require_client_cert;
  }
  resources_.http->Start(std::move(service));
}

Pages Server::MakePages() const {
  const auto metrics = [this] {
    return Page{200,
                Expose({&pool_metrics_, &backlog_metrics_, &job_metrics_, &schedule_metrics_,
                        &value_metrics_, &process_metrics_}),
                kExpositionContentType};
  };
  const auto alive = [] { return Page{200, "ok\n"}; };
  const auto ready = [this] {
    const Health::State state = health_.state;
    if (state == Health::State::kServing) return Page{200, "ok\n"};
    return Page{503, state == Health::State::kWarming ? "starting workers\n" : "draining\n"};
  };
  return {{"/healthz", alive}, {"/readyz", ready}, {"/metrics", metrics}};
}

}  // namespace sluice
