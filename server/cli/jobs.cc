#include <climits>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/api/page_size.h"
#include "server/backlog/life_cycle.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/cli/client_command.h"
#include "server/cli/commands.h"
#include "server/cli/output.h"

namespace sluice::cli {
namespace {

constexpr size_t kLongestErrorInATable = 80;

std::string StateOf(const v1::Job& job) {
  std::string state = StateName(job.state());
  if (job.has_progress()) absl::StrAppendFormat(&state, " %.0f%%", job.progress() * 100);
  return job.unrouted() ? state + " (no such category)" : state;
}

class JobCommand final : public ClientCommand {
 public:
  JobCommand() : ClientCommand("job", "Show a stored job, with each failure", "sluice job ID") {
    Text("id", "ID", *request_.mutable_id(), "As 'sluice submit' printed it").required = true;
    Flag("--json", json_, "Print every field, as JSON");
  }

 private:
  absl::Status Run(Client& client) override {
    v1::GetJobResponse response;
    SLUICE_RETURN_IF_ERROR(client.Call("sluice.v1.JobService/GetJob", request_, response));
    const v1::Job& job = response.job();
    if (json_) return Print(Json(job));
    Rows rows = {{"id", job.id()},
                 {"category", job.category()},
                 {"caller", job.caller()},
                 {"state", StateOf(job)},
                 {"attempts", std::to_string(job.attempts())},
                 {"created", FormatTime(WallTimeOf(job.create_time()))}};
    if (!job.key().empty()) rows.push_back({"key", job.key()});
    if (job.has_due_time()) rows.push_back({"due", FormatTime(WallTimeOf(job.due_time()))});
    if (job.has_end_time()) rows.push_back({"ended", FormatTime(WallTimeOf(job.end_time()))});
    if (job.state() == v1::JOB_STATE_SUCCEEDED) {
      rows.push_back(
          {"result", Counted(job.result().size(), "byte", "bytes") + "; 'sluice wait' prints it"});
    }
    for (const v1::Failure& failure : job.failures()) {
      rows.push_back(
          {failure.attempt() == 0 ? "not counted" : absl::StrCat("attempt ", failure.attempt()),
           absl::StrCat(FormatTime(WallTimeOf(failure.time())), "  ", failure.cause(),
                        failure.detail().empty() ? "" : ": ", failure.detail())});
    }
    return Print(Table(rows, "ll"));
  }

  v1::GetJobRequest request_;
  bool json_ = false;
};

// A command about the stored jobs that a filter picks.
class FilterCommand : public ClientCommand {
 protected:
  using ClientCommand::ClientCommand;

  void DeclareFilter(const char* states, const char* state_help, const char* needs = "") {
    Choice("--state", states, state_, state_help).needs = needs;
    Name("--category", *filter_.mutable_category(), "Only of this category, or of 'prefix*'")
        .needs = needs;
    Name("--caller", *filter_.mutable_caller(), "Only this caller's").needs = needs;
  }
  v1::JobFilter Filter() const {
    v1::JobFilter filter = filter_;
    if (v1::JobState state{};
        v1::JobState_Parse("JOB_STATE_" + absl::AsciiStrToUpper(state_), &state)) {
      filter.set_state(state);
    }
    return filter;
  }

 private:
  v1::JobFilter filter_;
  std::string state_;
};

class JobsCommand final : public FilterCommand {
 public:
  JobsCommand()
      : FilterCommand("jobs", "List stored jobs, newest first", "sluice jobs --state failed") {
    DeclareFilter("queued|running|succeeded|failed|cancelled", "Only in this state");
    Number("-n,--limit", limit_, 1, INT_MAX, "List this many at most (default 100)");
    Flag("--json", json_, "Print every field, as JSON");
  }

 private:
  absl::Status Run(Client& client) override {
    v1::ListJobsRequest request;
    *request.mutable_filter() = Filter();
    v1::ListJobsResponse all;
    SLUICE_RETURN_IF_ERROR(List(client, "sluice.v1.JobService/ListJobs", request, limit_,
                                &v1::ListJobsResponse::jobs_size, all));
    if (json_) return Print(Json(all));

    Rows rows = {{"ID", "CATEGORY", "CALLER", "STATE", "ATTEMPTS", "CREATED", "ERROR"}};
    for (const v1::Job& job : all.jobs()) {
      rows.push_back({job.id(), job.category(), job.caller(), StateOf(job),
                      std::to_string(job.attempts()), FormatTime(WallTimeOf(job.create_time())),
                      CleanText(job.error(), kLongestErrorInATable)});
    }
    SLUICE_RETURN_IF_ERROR(Print(Table(rows, "llllrll")));
    if (!all.next_page_token().empty()) Complain("there may be more; raise --limit");
    return absl::OkStatus();
  }

  int limit_ = 100;
  bool json_ = false;
};

template <typename Request, typename Response>
class BulkCommand final : public FilterCommand {
 public:
  BulkCommand(const char* name, const char* help, const char* method, const char* states,
              const char* done)
      : FilterCommand(name, help, absl::StrCat("sluice ", name, " --all --category 'order.*'")),
        method_(method),
        done_(done) {
    Text("id", "ID", *request_.mutable_id(), "One job");
    Flag("--all", all_, "Every stored job that the next three pick").excludes = "id";
    DeclareFilter(states, "In this state (default: the first)", "--all");
  }

 private:
  absl::Status Run(Client& client) override {
    if (!all_ && request_.id().empty()) {
      return absl::InvalidArgumentError("give a job's id, or --all");
    }
    if (all_) *request_.mutable_filter() = Filter();
    size_t count = 0;
    do {
      Response response;
      SLUICE_RETURN_IF_ERROR(
          client.Call(absl::StrCat("sluice.v1.JobService/", method_), request_, response));
      count += response.count();
      request_.set_page_token(response.next_page_token());
    } while (!request_.page_token().empty());
    return Print(absl::StrCat(done_, " ", Counted(count, "job", "jobs"), "\n"));
  }

  const char* const method_;
  const char* const done_;
  Request request_;
  bool all_ = false;
};

}  // namespace

void AddJobs(Commands& commands) {
  commands.push_back(std::make_unique<BulkCommand<v1::CancelJobRequest, v1::CancelJobResponse>>(
      "cancel", "End a job that waits or runs, or many stored ones", "CancelJob", "queued|running",
      "cancelled"));
  commands.push_back(std::make_unique<JobCommand>());
  commands.push_back(std::make_unique<JobsCommand>());
  commands.push_back(std::make_unique<BulkCommand<v1::RetryJobRequest, v1::RetryJobResponse>>(
      "retry", "Queue failed or cancelled jobs again", "RetryJob", "failed|cancelled", "retried"));
  commands.push_back(std::make_unique<BulkCommand<v1::DeleteJobRequest, v1::DeleteJobResponse>>(
      "delete", "Delete stored jobs that have ended", "DeleteJob", "failed|cancelled|succeeded",
      "deleted"));
}

}  // namespace sluice::cli
