#include <csignal>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/backlog/life_cycle.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/cli/client_command.h"
#include "server/cli/commands.h"
#include "server/cli/input.h"
#include "server/cli/line_reader.h"
#include "server/cli/output.h"
#include "server/cli/progress_bar.h"

namespace sluice::cli {
namespace {

constexpr int kLinesPerBatch = 500;
constexpr size_t kFullBatchBytes = size_t{2} << 20;

absl::Status Verdict(const v1::Job& job) {
  if (job.state() == v1::JOB_STATE_SUCCEEDED) return absl::OkStatus();
  if (job.state() == v1::JOB_STATE_CANCELLED) return absl::CancelledError("the job was cancelled");
  return absl::UnknownError(absl::StrCat("the job failed after ",
                                         Counted(job.attempts(), "attempt", "attempts"), ": ",
                                         CleanText(job.error())));
}

// Shows a job's progress until it is final, and then prints its result.
absl::Status Await(Client& client, const std::string& id, Duration deadline) {
  v1::WatchJobRequest request;
  request.set_id(id);
  v1::WatchJobResponse news;
  const v1::Job* job = &news.job();
  {
    const ProgressBar bar;
    SLUICE_RETURN_IF_ERROR(
        client.Watch("sluice.v1.JobService/WatchJob", request, news, deadline, [&] {
          job = &news.job();
          bar.Show(job->progress(), absl::StrCat(StateName(job->state()),
                                                 job->error().empty() ? "" : ", after a failure"));
        }));
  }
  SLUICE_RETURN_IF_ERROR(Verdict(*job));
  return PrintResult(job->result());
}

class SubmitCommand final : public ClientCommand {
 public:
  SubmitCommand()
      : ClientCommand("submit", "Store a job to be run in the background, and print its id",
                      "sluice submit compress < file") {
    DeclareJob(job_);
    Bytes("payload", "TEXT", payload_, "Read from standard input if absent");
    Flag("--lines", lines_, "Store a job for each line of standard input").excludes = "payload";
    Flag("--wait", wait_,
         "Then wait, with a progress bar; one job's result is printed in place of its id");
    Time("--delay", delay_, "Do not start before this has passed");
    Name("--idempotency-key", idempotency_key_,
         "Makes the command safe to repeat; with --lines, each line's number is added");
  }

 private:
  v1::SubmitRequest Request(absl::string_view payload, const std::string& key_suffix) const {
    v1::SubmitRequest request;
    request.set_category(job_.category());
    request.set_payload(payload.data(), payload.size());
    *request.mutable_headers() = job_.headers();
    request.set_priority(job_.priority());
    request.set_key(job_.key());
    if (!idempotency_key_.empty()) request.set_idempotency_key(idempotency_key_ + key_suffix);
    if (delay_ != Duration::zero()) ToProto(delay_, request.mutable_delay());
    return request;
  }

  absl::Status Run(Client& client) override {
    std::signal(SIGPIPE, SIG_IGN);  // So that it can say how many lines it has stored.
    if (lines_) return SubmitLines(client);
    SLUICE_ASSIGN_OR_RETURN(payload, payload_ ? *payload_ : ReadWholeInput());
    v1::SubmitResponse response;
    SLUICE_RETURN_IF_ERROR(
        client.Call("sluice.v1.JobService/Submit", Request(payload, ""), response, kForever));
    if (!wait_) return Print(response.id() + "\n");
    Complain("stored as " + response.id());
    return Await(client, response.id(), kForever);
  }

  absl::Status SubmitLines(Client& client) {
    v1::SubmitBatchRequest batch;
    size_t bytes = 0;
    for (LineReader reader; !reader.at_end();) {
      SLUICE_ASSIGN_OR_RETURN(lines, ReadLines(reader));
      for (const absl::string_view line : lines) {
        *batch.add_jobs() = Request(line, idempotency_key_.empty()
                                              ? ""
                                              : absl::StrCat(":", stored_ + batch.jobs_size() + 1));
        bytes += batch.jobs().rbegin()->ByteSizeLong();
        if (batch.jobs_size() < kLinesPerBatch && bytes < kFullBatchBytes) continue;
        SLUICE_RETURN_IF_ERROR(Send(client, batch));
        bytes = 0;
      }
      if (!reader.at_end() && InputIsReady()) continue;
      SLUICE_RETURN_IF_ERROR(Send(client, batch));
      bytes = 0;
    }
    return wait_ ? AwaitAll(client) : absl::OkStatus();
  }

  absl::StatusOr<std::vector<absl::string_view>> ReadLines(LineReader& reader) const {
    auto lines = reader.Read();
    return lines.ok() ? lines : Stopped(lines.status());
  }

  // The server counts jobs within their batch.
  absl::Status Stopped(const absl::Status& status) const {
    if (status.ok()) return status;
    std::string cause(status.message());
    const size_t colon = cause.find(':');
    if (size_t job = 0;
        cause.starts_with("job ") && absl::SimpleAtoi(cause.substr(4, colon - 4), &job)) {
      cause.replace(0, colon, absl::StrCat("line ", stored_ + job));
    }
    return {status.code(),
            absl::StrCat("stopped with ", Counted(stored_, "line", "lines"), " stored: ", cause)};
  }

  absl::Status Send(Client& client, v1::SubmitBatchRequest& batch) {
    if (batch.jobs().empty()) return absl::OkStatus();
    v1::SubmitBatchResponse response;
    const absl::Status status =
        client.Call("sluice.v1.JobService/SubmitBatch", batch, response, kForever);
    SLUICE_RETURN_IF_ERROR(Stopped(status));
    stored_ += batch.jobs_size();
    batch.clear_jobs();
    if (wait_) ids_.insert(ids_.end(), response.ids().begin(), response.ids().end());
    return Stopped(Print(absl::StrJoin(response.ids(), "\n") + "\n"));
  }

  absl::Status AwaitAll(Client& client) const {
    const ProgressBar bar;
    size_t failed = 0;
    TimePoint next_show;
    for (size_t done = 0; done < ids_.size(); ++done) {
      if (const TimePoint now = Clock::Steady().Now(); now >= next_show) {
        next_show = now + std::chrono::milliseconds(50);
        bar.Show(static_cast<double>(done) / static_cast<double>(ids_.size()),
                 absl::StrCat(done, " of ", ids_.size()));
      }
      v1::WaitJobRequest request;
      request.set_id(ids_[done]);
      v1::WaitJobResponse response;
      SLUICE_RETURN_IF_ERROR(
          client.Call("sluice.v1.JobService/WaitJob", request, response, kForever));
      const absl::Status verdict = Verdict(response.job());
      if (verdict.ok()) continue;
      ++failed;
      bar.Clear();
      Complain(absl::StrCat("line ", done + 1, ": ", verdict.message()));
    }
    return failed == 0
               ? absl::OkStatus()
               : absl::UnknownError(absl::StrCat(failed, " of ", ids_.size(), " lines failed"));
  }

  v1::RunRequest job_;
  std::optional<std::string> payload_;
  std::string idempotency_key_;
  Duration delay_{};
  bool lines_ = false;
  bool wait_ = false;
  size_t stored_ = 0;
  std::vector<std::string> ids_;
};

class WaitCommand final : public ClientCommand {
 public:
  WaitCommand()
      : ClientCommand("wait", "Wait for a stored job, and print its result",
                      "sluice wait ID | gunzip") {
    Text("id", "ID", id_, "As 'sluice submit' printed it").required = true;
    Time("--deadline", deadline_, "Give up after this long; the job goes on");
  }

 private:
  absl::Status Run(Client& client) override {
    const absl::Status status = Await(client, id_, deadline_);
    if (absl::IsUnavailable(status) && !absl::StrContains(status.message(), "is kept")) {
      return absl::UnavailableError(
          absl::StrCat(status.message(), "; the job is kept, so wait again"));
    }
    return absl::IsDeadlineExceeded(status)
               ? absl::DeadlineExceededError("the deadline passed before the job ended")
               : status;
  }

  std::string id_;
  Duration deadline_ = kForever;
};

}  // namespace

void AddSubmit(Commands& commands) {
  commands.push_back(std::make_unique<SubmitCommand>());
  commands.push_back(std::make_unique<WaitCommand>());
}

}  // namespace sluice::cli
