#include "server/backlog/life_cycle.h"

#include <algorithm>

#include "absl/random/random.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "sluice/store/v1/failures.pb.h"

namespace sluice {
namespace {

constexpr int kMostCrashes = kCrashesBeforeLastChance + 1;
constexpr int kMostFailuresKept = 100;
constexpr Duration kLongestBackoff = std::chrono::hours(1);

// A failure that cost no attempt gives way to the next, so that an outage leaves one entry.
void Record(StoredJob& job, int attempt, const Error& error, WallTime now) {
  store::v1::Failures kept;
  if (!kept.ParseFromString(job.failures)) kept.Clear();
  auto& failures = *kept.mutable_failures();
  if (!failures.empty() && failures.rbegin()->attempt() == 0) failures.RemoveLast();
  if (failures.size() >= kMostFailuresKept) failures.DeleteSubrange(0, 1);
  v1::Failure& failure = *failures.Add();
  const size_t cause_size = error.cause_size == 0 ? error.message.size() : error.cause_size;
  failure.set_attempt(attempt);
  ToProto(now, failure.mutable_time());
  failure.set_reason(error.reason);
  failure.set_cause(error.message.substr(0, cause_size));
  failure.set_detail(std::string(absl::StripPrefix(error.message.substr(cause_size), ": ")));
  job.failures = kept.SerializeAsString();
}

void End(StoredJob& job, v1::JobState state, WallTime now) {
  job.state = state;
  job.time = now;
}

// The jitter only adds, so that the waits reach at least as far as the settings say.
Duration Backoff(Duration first, int attempts) {
  thread_local absl::InsecureBitGen random;
  Duration wait = first;
  while (--attempts > 0 && wait < kLongestBackoff) wait = std::min(2 * wait, kLongestBackoff);
  return wait + Duration(absl::Uniform<int64_t>(absl::IntervalClosed, random, 0, wait.count() / 4));
}

void AfterFailure(StoredJob& job, const RunReport& run, WallTime now) {
  const Error& error = *run.job.error;
  if (error.blame == Error::Blame::kNotBegun) return Record(job, 0, error, now);
  const bool timed_out = run.outcome == Outcome::kTimedOut;
  const bool broke_down = error.blame == Error::Blame::kBreakdown && !timed_out;
  if (run.in_batch && (timed_out || broke_down)) {
    ++job.breakdowns;  // Any job of the batch may be to blame, so each tries again alone.
    return Record(job, 0, error, now);
  }
  if (broke_down) ++job.breakdowns;
  Record(job, ++job.attempts, error, now);
  if (run.category == nullptr || error.final || job.attempts >= run.category->max_attempts ||
      job.breakdowns >= kMostCrashes) {
    return End(job, v1::JOB_STATE_FAILED, now);
  }
  job.time = now + std::max(Backoff(run.category->retry_backoff, job.attempts),
                            error.retry_after.value_or(Duration::zero()));
}

Transition From(StoredJob stored) {
  Transition transition(std::move(stored));
  transition.job.state = v1::JOB_STATE_QUEUED;
  return transition;
}

absl::Status NotWhile(const StoredJob& job, const char* rule) {
  return absl::FailedPreconditionError(absl::StrCat(
      "the job ", IsFinal(job.state) ? "has the state " + StateName(job.state) : "has not ended",
      "; ", rule));
}

}  // namespace

Transition AfterRun(StoredJob stored, const RunReport& run, WallTime now) {
  Transition transition = From(std::move(stored));
  StoredJob& job = transition.job;
  if (run.job.error == nullptr) {
    ++job.attempts;
    job.headers = PackHeaders(run.job.response_headers);
    job.body = std::move(run.job.result);
    End(job, v1::JOB_STATE_SUCCEEDED, now);
  } else if (run.category == nullptr
                 ? run.job.error->code != absl::StatusCode::kNotFound
                 : run.outcome == Outcome::kFailed || run.outcome == Outcome::kTimedOut) {
    job.crashes = 0;
    AfterFailure(job, run, now);
  }
  return transition;
}

Transition AfterCrash(StoredJob stored, WallTime now) {
  Transition transition = From(std::move(stored));
  StoredJob& job = transition.job;
  if (++job.crashes < kMostCrashes) return transition;
  Record(job, ++job.attempts,
         {.reason = "SERVER_CRASHED",
          .message = absl::StrCat("the server died ", job.crashes, " times while it had this job")},
         now);
  End(job, v1::JOB_STATE_FAILED, now);
  return transition;
}

Transition GiveBack(StoredJob stored, std::string lane) {
  Transition transition = From(std::move(stored));
  transition.job.lane = std::move(lane);
  return transition;
}

absl::StatusOr<Transition> Cancel(StoredJob stored, WallTime now) {
  if (IsFinal(stored.state)) {
    return NotWhile(stored, "only one that is queued or running can be cancelled");
  }
  Transition transition(std::move(stored));
  End(transition.job, v1::JOB_STATE_CANCELLED, now);
  return transition;
}

absl::StatusOr<Transition> Retry(StoredJob stored, WallTime now) {
  if (stored.state != v1::JOB_STATE_FAILED && stored.state != v1::JOB_STATE_CANCELLED) {
    return NotWhile(stored, "only one that has failed or been cancelled can be retried");
  }
  Transition transition = From(std::move(stored));
  StoredJob& job = transition.job;
  job.attempts = job.crashes = job.breakdowns = 0;
  job.time = now;
  return transition;
}

absl::StatusOr<Transition> Delete(StoredJob stored, WallTime /*now*/) {
  if (!IsFinal(stored.state)) return NotWhile(stored, "cancel it first");
  Transition transition(std::move(stored));
  transition.deletes = true;
  return transition;
}

std::string StateName(v1::JobState state) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::JobState_Name(state), "JOB_STATE_"));
}

}  // namespace sluice
