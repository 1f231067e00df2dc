#include "server/dispatch/ticket.h"

#include <algorithm>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/random/random.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "pools/batch.h"
#include "server/base/units.h"

namespace sluice {
namespace {

using absl::StatusCode;
using namespace std::chrono_literals;

constexpr Duration kShortestRetryHint = 10ms;
constexpr Duration kLongestRetryHint = 30s;
constexpr Duration kRetryHintAtUnknownPace = 1s;

// The jitter keeps callers who were refused together from returning together.
Duration RetryHint(Duration room_in) {
  if (room_in == kForever) return kRetryHintAtUnknownPace;
  thread_local absl::InsecureBitGen random;
  const Duration wait = std::clamp(room_in, kShortestRetryHint, kLongestRetryHint);
  return std::min(kLongestRetryHint,
                  wait + Duration(absl::Uniform<int64_t>(random, 0, wait.count() / 2)));
}

}  // namespace

absl::Status Ticket::Run(Slot& slot) {
  job.stop = &slot.stop_token();
  if (terms.reserve) OnStart(/*in_batch=*/false);
  route_->handler->Run(std::array{&job}, [](std::span<const size_t> /*positions*/) {});
  slot.AddCpuTime(job.child_cpu_time);
  return Conclude();
}

void Ticket::RunBatch(Batch& batch) {
  const auto ticket = [&](size_t i) -> Ticket& { return static_cast<Ticket&>(batch.task(i)); };
  const auto complete = [&](size_t i) {
    batch.AddCpuTime(i, ticket(i).job.child_cpu_time);
    batch.Complete(i, ticket(i).Conclude());
  };
  std::vector<Job*> jobs(batch.size());
  for (size_t i = 0; i < jobs.size(); ++i) {
    jobs[i] = &ticket(i).job;
    jobs[i]->stop = &batch.stop_token(i);
    if (ticket(i).terms.reserve) ticket(i).OnStart(/*in_batch=*/true);
  }
  bool returned = false;
  const absl::Cleanup complete_the_rest = [&] {
    for (size_t i = 0; i < jobs.size(); ++i) {
      if (!batch.is_complete(i) && (returned || jobs[i]->answered)) complete(i);
    }
  };
  ticket(0).route_->handler->Run(jobs, [&](std::span<const size_t> positions) {
    for (const size_t i : positions) complete(i);
    batch.Flush();
  });
  returned = true;
}

absl::Status Ticket::Conclude() {
  if (!job.answered) {
    job.Fail("the handler returned without calling Succeed or Fail");
  } else if (job.error == nullptr && std::ssize(job.result) > route_->config.max_payload) {
    job.Fail(absl::StrCat("the result of ", job.result.size(), " bytes is over the limit of ",
                          route_->config.max_payload, "; raise the category's max_payload"),
             "", /*final=*/true);
  } else if (job.error == nullptr && !job.response_headers.empty()) {
    const absl::Status headers = CheckHeaders(job.response_headers);
    if (!headers.ok()) {
      job.Fail("the result's headers cannot be sent", headers.message(), /*final=*/true);
    }
  }
  return job.error == nullptr ? absl::OkStatus() : absl::UnknownError("");
}

TaskLabel Ticket::Label() const {
  const float progress = job.progress.load(std::memory_order_relaxed);
  return {job.stored_id, job.category, caller_->name,
          progress < 0 ? std::nullopt : std::optional(progress)};
}

void Ticket::OnFailure(const absl::Status& status) noexcept {
  job.result = {};
  job.response_headers.clear();
  if (outcome() != Outcome::kFailed) {
    Error error = Interruption();
    error.cause_size = error.message.size();
    // A program's last words tell where it was stuck.
    if (job.error != nullptr) {
      const bool not_begun = job.error->blame == Error::Blame::kNotBegun;
      error.message +=
          not_begun ? ": " + job.error->message : job.error->message.substr(job.error->cause_size);
      error.blame = job.error->blame;
    }
    job.error = std::make_unique<Error>(std::move(error));
  } else if (job.error == nullptr) {
    job.Fail("the handler threw", status.message());
    job.error->blame = Error::Blame::kBreakdown;
  }
  job.error->pool = route_->pool.name();
  if (outcome() != Outcome::kCancelled && outcome() != Outcome::kReturned &&
      route_->failure_log.Allow()) {
    Log(LogLevel::kWarning, "a job did not succeed",
        {{"category", route_->category},
         {"id", job.id()},
         {"reason", job.error->reason},
         {"cause", job.error->message.substr(0, job.error->cause_size)}});
  }
}

Error Ticket::Interruption() const {
  if (outcome() == Outcome::kAborted) {
    return {StatusCode::kAborted, "SHUTDOWN_GRACE_ENDED",
            "the job was still running when the server's shutdown grace ended"};
  }
  if (outcome() != Outcome::kTimedOut) {
    return {StatusCode::kCancelled, "CANCELLED", "the job was cancelled"};
  }
  if (started() && run_time() >= terms.timeout) {
    return {
        StatusCode::kDeadlineExceeded, "JOB_TIMEOUT",
        absl::StrCat("the job ran past its category's timeout of ", FormatDuration(terms.timeout))};
  }
  return {StatusCode::kDeadlineExceeded, "DEADLINE_EXCEEDED",
          absl::StrCat("the caller's deadline passed while the job was ",
                       started() ? "running" : "waiting", " in pool '", route_->pool.name(), "'")};
}

void Ticket::OnRejection(const Rejection& rejection) noexcept {
  const bool shutdown = rejection.reason == RejectReason::kShutdown;
  job.error = std::make_unique<Error>(
      Error{.code = shutdown ? StatusCode::kUnavailable : StatusCode::kResourceExhausted,
            .reason = absl::AsciiStrToUpper(kRejectReasonNames[Index(rejection.reason)]),
            .message = shutdown ? "the server is shutting down; the job never started"
                                : rejection.Describe(),
            .pool = route_->pool.name()});
  if (shutdown) return;
  job.error->retry_after = RetryHint(rejection.room_in);
  if (route_->refusal_log.Allow()) {
    Log(LogLevel::kWarning, "refusing jobs",
        {{"category", route_->category}, {"cause", job.error->message}});
  }
}

void Ticket::OnAfter() noexcept {
  route_->outcomes.Count(outcome());
  Reply();
}

}  // namespace sluice
