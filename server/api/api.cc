#include "server/api/api.h"

#include "server/api/answer.h"
#include "server/api/changes.h"
#include "server/api/job_watch.h"
#include "server/api/loads.h"
#include "server/api/pools.h"
#include "server/api/replicas.h"
#include "server/api/run.h"
#include "server/api/run_stream.h"
#include "server/api/stored_jobs.h"
#include "server/api/submit.h"
#include "server/api/tasks.h"
#include "server/api/threads.h"

namespace sluice {

Api MakeApi(const Backend& backend) {
  const std::string jobs = "/sluice.v1.JobService/";
  const std::string pools = "/sluice.v1.AdminService/";
  const std::string health = "/grpc.health.v1.Health/";
  const Rule submit{{Role::kSubmit}};
  const Rule read{{Role::kRead}};
  const Rule admin{{Role::kAdmin}};
  const Rule owner_or_admin{{Role::kSubmit, Role::kAdmin}};
  const Rule any_role{{Role::kSubmit, Role::kRead, Role::kAdmin}};
  Pool* const changes = &backend.control.thread();
  const auto method = [&](const std::string& path, const Rule& rule, auto function,
                          Pool* pool = nullptr) {
    return Method{.path = path, .rule = rule, .open_unary = Answer(backend, function, pool)};
  };
  return {backend.gate,
          backend.dispatcher,
          submit,
          {
              {.path = jobs + "Run",
               .rule = submit,
               .carries_jobs = true,
               .payload_field = v1::RunRequest::kPayloadFieldNumber,
               .open_unary = [&] { return OpenRun(backend.dispatcher); }},
              {.path = jobs + "RunStream",
               .rule = submit,
               .carries_jobs = true,
               .open_stream =
                   [&](StreamCall& call) {
                     return OpenRunStream(backend.dispatcher, backend.waiting_bytes, backend.timers,
                                          call);
                   }},
              {.path = jobs + "Submit",
               .rule = submit,
               .carries_jobs = true,
               .payload_field = v1::SubmitRequest::kPayloadFieldNumber,
               .open_unary = [&] { return OpenSubmit(backend); }},
              {.path = jobs + "SubmitBatch",
               .rule = submit,
               .carries_jobs = true,
               .is_batch = true,
               .open_unary = [&] { return OpenSubmitBatch(backend); }},
              {.path = jobs + "WaitJob",
               .rule = owner_or_admin,
               .carries_jobs = true,
               .open_unary = [&] { return OpenWaitJob(backend); }},
              {.path = jobs + "WatchJob",
               .rule = owner_or_admin,
               .carries_jobs = true,
               .open_stream = [&](StreamCall& call) { return OpenWatchJob(backend, call); }},
              method(jobs + "GetJob", owner_or_admin, &GetJob, &backend.store_calls),
              method(jobs + "ListJobs", any_role, &ListJobs, &backend.store_calls),
              method(jobs + "RetryJob", owner_or_admin, &RetryJob, &backend.store_calls),
              method(jobs + "DeleteJob", owner_or_admin, &DeleteJob, &backend.store_calls),
              method(jobs + "CancelJob", owner_or_admin, &CancelJob, &backend.errands),
              method(pools + "ListPools", read, &ListPools),
              method(pools + "ListTasks", read, &ListTasks, &backend.errands),
              method(pools + "ListThreads", read, &ListThreads, &backend.samplers),
              method(pools + "ListReplicas", read, &ListReplicas, &backend.store_calls),
              method(pools + "ListLoads", read, &ListLoads, &backend.errands),
              method(pools + "GetPool", read, &GetPool, &backend.errands),
              method(pools + "AdvisePools", read, &AdvisePools, &backend.errands),
              method(pools + "UpdateCorePoolSize", admin, &UpdateCorePoolSize, changes),
              method(pools + "UpdatePools", admin, &UpdatePools, changes),
              method(pools + "ConfirmChange", admin, &ConfirmChange, changes),
              method(pools + "ResetPools", admin, &ResetPools, changes),
              method(pools + "Reload", admin, &Reload, changes),
              method(pools + "ListChanges", read, &ListChanges, &backend.errands),
              {.path = health + "Check",
               .rule = Rule::Anyone(),
               .open_unary = [&] { return OpenHealthCheck(backend.health, backend.dispatcher); }},
              {.path = health + "Watch",
               .rule = Rule::Anyone(),
               .open_stream =
                   [&](StreamCall& call) {
                     return OpenHealthWatch(backend.health, backend.dispatcher, call);
                   }},
          }};
}

}  // namespace sluice
