#pragma once

#include <memory>

#include "metrics/pool_collector.h"
#include "metrics/process_collector.h"
#include "metrics/value_collector.h"
#include "server/api/api.h"
#include "server/app/handler_factory.h"
#include "server/app/resources.h"
#include "server/control/membership.h"
#include "server/http/site.h"
#include "server/rpc/rpc_server.h"

namespace sluice {

// The parts of a server, each after those that it uses, and the order in which they start and stop.
class Server {
 public:
  Server(const ConfigSource& source, const Config& config, const Functions& functions,
         Resources resources);
  ~Server();

  absl::Status Start(const Config& config);
  // Reports that the server is ready, if its handlers are warm. False until then.
  bool BecomeReady();
  // It does not wait: a file that blocks its reader must not keep SIGTERM from being seen.
  void Reload();
  // Returns when every job has ended. Another stop signal cuts the waiting short.
  void Drain();

 private:
  v1::Replica Identity() const;
  void AddValueMetrics();
  BacklogSnapshot SnapshotBacklog() const;
  Recorder::Surroundings LookAround() const;
  void StartHttp(const Config& config);
  Pages MakePages() const;

  Resources resources_;
  Gate gate_;
  Health health_;
  HandlerFactory handlers_;
  Allowance waiting_bytes_;
  Allowance waiters_;
  JobCollector job_metrics_;
  ScheduleCollector schedule_metrics_;
  ProcessCollector process_metrics_;
  ValueCollector value_metrics_;
  Timers timers_;
  Registry pools_{timers_};
  PoolCollector pool_metrics_{pools_};
  Dispatcher dispatcher_;
  Schedules schedules_{timers_, dispatcher_, schedule_metrics_, resources_.group.get()};
  Rollout rollout_{pools_, dispatcher_, schedules_, job_metrics_,
                   std::bind_front(&HandlerFactory::Make, &handlers_)};
  const std::unique_ptr<Backlog> backlog_;  // Null with `store: none`.
  BacklogCollector backlog_metrics_{std::bind_front(&Server::SnapshotBacklog, this)};
  Journal journal_{resources_.settings.get(), timers_};
  Control control_;
  Recorder recorder_{pools_, timers_, [this] { return LookAround(); }};
  const std::unique_ptr<Pool> errands_;
  const std::unique_ptr<Pool> store_calls_;
  const std::unique_ptr<Pool> samplers_;
  const Backend backend_{
      pools_,     dispatcher_, control_,       health_,        gate_,
      journal_,   recorder_,   timers_,        backlog_.get(), resources_.group.get(),
      Identity(), waiters_,    waiting_bytes_, *errands_,      *store_calls_,
      *samplers_};
  const Api api_ = MakeApi(backend_);
  std::unique_ptr<Membership> membership_;
  std::unique_ptr<CertificateWatch> certificates_;
  std::unique_ptr<RpcServer> rpc_;
  std::unique_ptr<JsonCalls> json_calls_;
};

}  // namespace sluice
