#include "server/backlog/viewer.h"

#include "server/backlog/job_id.h"
#include "server/base/status_macros.h"
#include "sluice/store/v1/failures.pb.h"

namespace sluice {
namespace {

constexpr size_t kLargestReply = (size_t{4} << 20) - 64;
constexpr std::array kPriorityValues = {v1::PRIORITY_HIGH, v1::PRIORITY_NORMAL, v1::PRIORITY_LOW};

v1::JobState Shown(const StoredJob& stored, const std::optional<JobMark>& glimpse) {
  if (!glimpse || glimpse->fence != stored.fence || IsFinal(stored.state)) return stored.state;
  return glimpse->begun ? v1::JOB_STATE_RUNNING : v1::JOB_STATE_QUEUED;
}

}  // namespace

Duration ClockGap(const JobStore& store) {
  const Duration gap = WallTime(std::chrono::system_clock::now()) - store.Now();
  return std::chrono::abs(gap) < std::chrono::seconds(5) ? Duration::zero() : gap;
}

absl::StatusOr<std::optional<v1::Job>> Viewer::Get(int64_t seq) const {
  // In this order, so that a job which ends meanwhile is not seen to be queued again.
  const std::optional<JobMark> glimpse = held_.Look(seq);
  SLUICE_ASSIGN_OR_RETURN(stored, store_.Read(seq));
  if (!stored) return std::nullopt;
  v1::Job job = Describe(*std::move(stored), glimpse);
  while (job.failures_size() > 0 && job.result().size() > kLargestReply / 2 &&
         job.ByteSizeLong() > kLargestReply) {
    job.mutable_failures()->DeleteSubrange(0, 1);
  }
  return job;
}

v1::Job Viewer::Summarise(StoredJob stored) const {
  const std::optional<JobMark> glimpse = held_.Look(stored.seq);
  v1::Job job = Describe(std::move(stored), glimpse);
  if (job.failures_size() > 1) job.mutable_failures()->DeleteSubrange(0, job.failures_size() - 1);
  return job;
}

v1::JobState Viewer::StateOf(const StoredJob& stored) const {
  return Shown(stored, held_.Look(stored.seq));
}

v1::Job Viewer::Describe(StoredJob stored, const std::optional<JobMark>& glimpse) const {
  const Duration gap = ClockGap(store_);
  v1::Job job;
  job.set_id(IdOf(stored));
  job.set_state(Shown(stored, glimpse));
  job.set_attempts(stored.attempts);
  job.set_priority(kPriorityValues[Index(stored.priority)]);
  ToProto(stored.created + gap, job.mutable_create_time());
  if (job.state() == v1::JOB_STATE_RUNNING) {
    job.set_attempts(stored.attempts + 1);
    const float progress = glimpse ? glimpse->progress : stored.progress.value_or(-1);
    if (progress >= 0) job.set_progress(progress);
  } else if (job.state() == v1::JOB_STATE_QUEUED) {
    ToProto(stored.time + gap, job.mutable_due_time());
    job.set_unrouted(dispatcher_.routes()->Match(stored.category) == nullptr);
  } else {
    ToProto(stored.time + gap, job.mutable_end_time());
  }

  if (store::v1::Failures kept; kept.ParseFromString(stored.failures)) {
    job.mutable_failures()->Swap(kept.mutable_failures());
  }
  for (v1::Failure& failure : *job.mutable_failures()) {
    ToProto(WallTimeOf(failure.time()) + gap, failure.mutable_time());
  }
  if (job.state() == v1::JOB_STATE_SUCCEEDED) {
    Headers headers;
    UnpackHeaders(stored.headers, headers).IgnoreError();
    job.mutable_headers()->insert(headers.begin(), headers.end());
    job.set_result(std::move(stored.body));
  } else if (job.failures_size() > 0) {
    const v1::Failure& last = *job.failures().rbegin();
    job.set_error(last.detail().empty() ? last.cause() : last.cause() + ": " + last.detail());
  }
  job.set_category(std::move(stored.category));
  job.set_caller(std::move(stored.caller));
  job.set_key(std::move(stored.key));
  return job;
}

}  // namespace sluice
