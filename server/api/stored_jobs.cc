#include "server/api/stored_jobs.h"

#include <limits>

#include "absl/strings/numbers.h"
#include "server/api/page_size.h"
#include "server/backlog/job_id.h"
#include "server/backlog/life_cycle.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"

namespace sluice {
namespace {

constexpr int kUsualJobsInAPage = 100;
constexpr int kMostScansInACall = 20;

using Decide = absl::StatusOr<Transition> (*)(StoredJob, WallTime);

bool MayDecide(const Caller& caller, const StoredJob& job, Decide decide) {
  return MayHandle(caller, job.caller) && (decide != &Retry || caller.MayUse(job.category));
}

bool Matches(const v1::JobFilter& filter, const StoredJob& job, const Viewer& viewer) {
  return (filter.category().empty() || MatchesPrefix(filter.category(), job.category)) &&
         (filter.caller().empty() || filter.caller() == job.caller) &&
         (filter.state() == v1::JOB_STATE_UNSPECIFIED || filter.state() == viewer.StateOf(job));
}

// Up to `limit` jobs that match and are `allowed`, from the place that `token` names.
absl::StatusOr<JobPage> Find(const Backlog& backlog, const v1::JobFilter& filter,
                             const std::string& token, bool oldest_first, size_t limit,
                             absl::FunctionRef<bool(const StoredJob&)> allowed) {
  JobPage found{.next = oldest_first ? 0 : std::numeric_limits<int64_t>::max()};
  if (!token.empty() && !absl::SimpleAtoi(token, &found.next)) {
    return absl::InvalidArgumentError("page_token is not one that this method gave");
  }
  if (!v1::JobState_IsValid(filter.state())) {
    return absl::InvalidArgumentError("the filter's state is unknown");
  }
  if (filter.category().find('*') < filter.category().size() - 1) {
    return absl::InvalidArgumentError("* may stand only at the end of the filter's category");
  }
  for (int scan = 0; scan < kMostScansInACall && (scan == 0 || found.next > 0); ++scan) {
    SLUICE_ASSIGN_OR_RETURN(page, backlog.store().Scan(filter.state(), found.next, oldest_first,
                                                       scan == 0 ? limit + 1 : kLargestPage));
    found.next = page.next;
    for (StoredJob& job : page.jobs) {
      if (!allowed(job) || !Matches(filter, job, backlog.viewer())) continue;
      if (found.jobs.size() == limit) return found.next = found.jobs.back().seq, found;
      found.jobs.push_back(std::move(job));
    }
  }
  return found;
}

std::string TokenOf(const JobPage& page) { return page.next > 0 ? absl::StrCat(page.next) : ""; }

absl::Status ChangeOne(const Backend& backend, const Asker& asker, const std::string& id,
                       Decide decide) {
  if (backend.backlog == nullptr) return NoStore();
  JobStore& store = backend.backlog->store();
  while (!asker.stop.stop_requested()) {  // It goes round again if the job has changed meanwhile.
    SLUICE_ASSIGN_OR_RETURN(job, store.Read(SeqOf(id).value_or(0)));
    if (!job || IdOf(*job) != id || !MayHandle(asker.caller, job->caller)) return NoSuchJob(id);
    if (!MayDecide(asker.caller, *job, decide)) {
      return absl::PermissionDeniedError("the caller may no longer use the category " +
                                         Quote(job->category));
    }
    SLUICE_ASSIGN_OR_RETURN(transition, decide(*std::move(job), store.Now()));
    SLUICE_RETURN_IF_ERROR(backend.backlog->Apply({&transition, 1}));
    if (transition.applied) return absl::OkStatus();
  }
  return absl::CancelledError();
}

template <typename Response>
absl::StatusOr<Response> Change(const Backend& backend, const Asker& asker, const auto& request,
                                Decide decide) {
  Response response;
  if (request.id().empty() != request.has_filter()) {
    return absl::InvalidArgumentError("give an id or a filter, and not both");
  }
  if (!request.has_filter()) {
    SLUICE_RETURN_IF_ERROR(ChangeOne(backend, asker, request.id(), decide));
    response.set_count(1);
    return response;
  }
  if (backend.backlog == nullptr) return NoStore();
  v1::JobFilter filter = request.filter();
  if (filter.state() == v1::JOB_STATE_UNSPECIFIED) {
    filter.set_state(decide == &Cancel ? v1::JOB_STATE_QUEUED : v1::JOB_STATE_FAILED);
  }
  const WallTime now = backend.backlog->store().Now();
  if (v1::JobState_IsValid(filter.state())) {
    SLUICE_RETURN_IF_ERROR(decide({.state = filter.state()}, now).status());
  }
  SLUICE_ASSIGN_OR_RETURN(
      page,
      Find(*backend.backlog, filter, request.page_token(), /*oldest_first=*/true, kLargestPage,
           [&](const StoredJob& job) { return MayDecide(asker.caller, job, decide); }));
  std::vector<Transition> transitions;
  for (StoredJob& job : page.jobs) transitions.push_back(*decide(std::move(job), now));
  SLUICE_RETURN_IF_ERROR(backend.backlog->Apply(transitions));
  response.set_count(std::count_if(transitions.begin(), transitions.end(),
                                   [](const Transition& each) { return each.applied; }));
  response.set_next_page_token(TokenOf(page));
  return response;
}

void HideCallersData(v1::Job& job) {
  job.clear_key();
  for (v1::Failure& failure : *job.mutable_failures()) {
    failure.clear_detail();
    if (!job.error().empty()) job.set_error(failure.cause());
  }
}

}  // namespace

absl::Status NoStore() {
  return absl::FailedPreconditionError(
      "this server has 'store: none', so it keeps no jobs; use Run");
}

absl::Status NoSuchJob(const std::string& id) {
  if (!SeqOf(id)) {
    return absl::NotFoundError(Quote(id) +
                               " is not a stored job's whole id, such as 12.9f3c0d1b6a2e4f50");
  }
  return absl::NotFoundError(
      absl::StrCat("there is no stored job ", Quote(id),
                   " for this caller; one that has ended is kept only for the server's retention"));
}

bool MayHandle(const Caller& caller, const std::string& owner) {
  return caller.roles.contains(Role::kAdmin) ||
         (caller.roles.contains(Role::kSubmit) && caller.name == owner);
}

absl::StatusOr<v1::GetJobResponse> GetJob(const Backend& backend, const Asker& asker,
                                          const v1::GetJobRequest& request) {
  if (backend.backlog == nullptr) return NoStore();
  SLUICE_ASSIGN_OR_RETURN(job, backend.backlog->viewer().Get(SeqOf(request.id()).value_or(0)));
  if (!job || job->id() != request.id() || !MayHandle(asker.caller, job->caller())) {
    return NoSuchJob(request.id());
  }
  v1::GetJobResponse response;
  *response.mutable_job() = *std::move(job);
  return response;
}

absl::StatusOr<v1::ListJobsResponse> ListJobs(const Backend& backend, const Asker& asker,
                                              const v1::ListJobsRequest& request) {
  if (backend.backlog == nullptr) return NoStore();
  SLUICE_ASSIGN_OR_RETURN(limit, PageSize("page_size", request.page_size(), kUsualJobsInAPage));
  const Caller& caller = asker.caller;
  SLUICE_ASSIGN_OR_RETURN(page, Find(*backend.backlog, request.filter(), request.page_token(),
                                     /*oldest_first=*/false, limit, [&](const StoredJob& job) {
                                       return caller.roles.contains(Role::kRead) ||
                                              MayHandle(caller, job.caller);
                                     }));
  v1::ListJobsResponse response;
  for (StoredJob& stored : page.jobs) {
    v1::Job& job = *response.add_jobs() = backend.backlog->viewer().Summarise(std::move(stored));
    if (!MayHandle(caller, job.caller())) HideCallersData(job);
  }
  response.set_next_page_token(TokenOf(page));
  return response;
}

absl::StatusOr<v1::CancelJobResponse> CancelStoredJob(const Backend& backend, const Asker& asker,
                                                      const v1::CancelJobRequest& request) {
  return Change<v1::CancelJobResponse>(backend, asker, request, &Cancel);
}

absl::StatusOr<v1::RetryJobResponse> RetryJob(const Backend& backend, const Asker& asker,
                                              const v1::RetryJobRequest& request) {
  return Change<v1::RetryJobResponse>(backend, asker, request, &Retry);
}

absl::StatusOr<v1::DeleteJobResponse> DeleteJob(const Backend& backend, const Asker& asker,
                                                const v1::DeleteJobRequest& request) {
  return Change<v1::DeleteJobResponse>(backend, asker, request, &Delete);
}

}  // namespace sluice
