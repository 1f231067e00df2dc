#include "server/api/tasks.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "server/api/page_size.h"
#include "server/api/pools.h"
#include "server/api/stored_jobs.h"
#include "server/backlog/job_id.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/base/units.h"

namespace sluice {
namespace {

constexpr int kUsualTasksInAPage = 100;
constexpr std::array kStates = {v1::TASK_STATE_WAITING_FOR_ROOM, v1::TASK_STATE_QUEUED,
                                v1::TASK_STATE_RUNNING, v1::TASK_STATE_STOPPING};
constexpr std::array kPriorityValues = {v1::PRIORITY_HIGH, v1::PRIORITY_NORMAL, v1::PRIORITY_LOW};

}  // namespace

void Describe(const Pool& pool, const TaskSnapshot& task, v1::Task& description) {
  description.set_id(task.label.id.empty() ? Job::IdOf(task.id) : task.label.id);
  description.set_pool(pool.name());
  description.set_category(task.label.kind);
  description.set_caller(task.label.owner);
  description.set_state(kStates[Index(task.state)]);
  description.set_priority(kPriorityValues[Index(task.priority)]);
  if (task.label.progress) description.set_progress(*task.label.progress);
  ToProto(task.age, description.mutable_age());
  ToProto(task.run_time, description.mutable_run_time());
}

// A page token is the pool and the serial number of the page's first job.
absl::StatusOr<v1::ListTasksResponse> ListTasks(const Backend& backend, const Asker& /*asker*/,
                                                const v1::ListTasksRequest& request) {
  SLUICE_ASSIGN_OR_RETURN(pools, MatchPools(backend.pools, request.pattern()));
  SLUICE_ASSIGN_OR_RETURN(room, PageSize("page_size", request.page_size(), kUsualTasksInAPage));
  const std::pair<std::string, std::string> start = absl::StrSplit(request.page_token(), '/');
  uint64_t first = 0;
  if (!request.page_token().empty() && !absl::SimpleAtoi(start.second, &first)) {
    return absl::InvalidArgumentError("page_token is not one that ListTasks gave");
  }
  v1::ListTasksResponse response;
  for (const auto& pool : pools) {
    if (pool->name() < start.first) continue;
    for (const TaskSnapshot& task :
         pool->Tasks(pool->name() == start.first ? first : 0, room + 1)) {
      if (room-- == 0) {
        response.set_next_page_token(absl::StrCat(pool->name(), "/", task.id));
        return response;
      }
      Describe(*pool, task, *response.add_tasks());
    }
  }
  return response;
}

absl::StatusOr<v1::CancelJobResponse> CancelJob(const Backend& backend, const Asker& asker,
                                                const v1::CancelJobRequest& request) {
  if (request.has_filter() || SeqOf(request.id())) return CancelStoredJob(backend, asker, request);
  v1::CancelJobResponse one;
  one.set_count(1);
  std::optional<absl::string_view> owner;
  if (!asker.caller.roles.contains(Role::kAdmin)) owner = asker.caller.name;
  if (const std::optional<uint64_t> serial = Job::SerialOf(request.id())) {
    for (const auto& pool : backend.pools.pools()) {
      if (pool->Cancel(*serial, owner)) return one;
    }
  }
  return absl::NotFoundError(absl::StrCat("no job ", Quote(request.id()), owner ? " of yours" : "",
                                          " is waiting or running"));
}

}  // namespace sluice
