#include "server/backlog/intake.h"

#include <algorithm>
#include <deque>

#include "absl/strings/str_cat.h"
#include "server/base/status_macros.h"

namespace sluice {
namespace {

constexpr Duration kRetryHintWhenFull = std::chrono::seconds(10);

// The first job of each idempotency key, which may be one that is about to be inserted.
using Firsts = std::map<std::string, const NewJob*>;

// Marks the repeats, and adds the other keys to `added`.
std::optional<Error> FindRepeats(Submission& submission, const Firsts& known, Firsts& added) {
  for (NewJob& job : submission.jobs) {
    if (job.idempotency.empty()) continue;
    const auto earlier = known.find(job.idempotency);
    const NewJob* first = earlier != known.end()
                              ? earlier->second
                              : added.emplace(job.idempotency, &job).first->second;
    job.is_repeat = first != &job;
    if (first->content == job.content) continue;
    const std::string which = submission.jobs.size() == 1
                                  ? ""
                                  : absl::StrCat("job ", &job - submission.jobs.data() + 1, ": ");
    return Error{absl::StatusCode::kAlreadyExists, "IDEMPOTENCY_CONFLICT",
                 which +
                     "the idempotency_key was used for a job with another payload, headers, "
                     "priority or key"};
  }
  return std::nullopt;
}

std::optional<Error> CheckRoom(const StoreUse& use, int64_t jobs, int64_t bytes,
                               const BacklogConfig& limits) {
  const auto full = [](const char* reason, const auto&... words) {
    return Error{.code = absl::StatusCode::kResourceExhausted,
                 .reason = reason,
                 .message = absl::StrCat(words...),
                 .retry_after = kRetryHintWhenFull};
  };
  if (jobs == 0) return std::nullopt;
  if (jobs > limits.max_jobs) {
    return Error::From(absl::InvalidArgumentError(
        absl::StrCat("a batch of ", jobs, " can never fit the max_backlog of ", limits.max_jobs)));
  }
  if (use.unfinished_jobs + jobs > limits.max_jobs) {
    return full("BACKLOG_FULL", "the backlog has ", use.unfinished_jobs, " jobs, and ", jobs,
                " more would pass the max_backlog of ", limits.max_jobs);
  }
  if (use.bytes + bytes > limits.max_bytes) {
    return full("STORE_FULL", "the store holds ", FormatBytes(use.bytes),
                ", and this would pass the max_store_size of ", FormatBytes(limits.max_bytes));
  }
  return std::nullopt;
}

std::vector<std::string> IdempotencyKeys(std::span<Submission* const> submissions) {
  std::vector<std::string> keys;
  for (const Submission* submission : submissions) {
    for (const NewJob& job : submission->jobs) {
      if (!job.idempotency.empty()) keys.push_back(job.idempotency);
    }
  }
  return keys;
}

}  // namespace

absl::Status TakeIn(JobStore::Transaction& store, std::span<Submission* const> submissions,
                    const BacklogConfig& limits) {
  if (submissions.empty()) return absl::OkStatus();
  SLUICE_ASSIGN_OR_RETURN(use, store.Use());
  SLUICE_ASSIGN_OR_RETURN(uses, store.FirstUses(IdempotencyKeys(submissions)));
  std::deque<NewJob> stored;
  Firsts known;
  for (const auto& [key, first] : uses) {
    known[key] = &stored.emplace_back(
        NewJob{.job = {.seq = first.seq, .secret = first.secret}, .content = first.content});
  }

  std::vector<NewJob*> fresh;
  std::vector<NewJob*> repeats;
  for (Submission* submission : submissions) {
    Firsts added;
    submission->refusal = FindRepeats(*submission, known, added);
    const int64_t jobs = std::count_if(submission->jobs.begin(), submission->jobs.end(),
                                       [](const NewJob& job) { return !job.is_repeat; });
    const auto bytes = static_cast<int64_t>(submission->bytes);
    if (!submission->refusal) submission->refusal = CheckRoom(use, jobs, bytes, limits);
    if (submission->refusal) continue;
    use = {use.unfinished_jobs + jobs, use.bytes + bytes};
    known.merge(added);
    for (NewJob& job : submission->jobs) (job.is_repeat ? repeats : fresh).push_back(&job);
  }
  SLUICE_RETURN_IF_ERROR(store.Insert(fresh));
  for (NewJob* repeat : repeats) {
    const StoredJob& first = known[repeat->idempotency]->job;
    repeat->job.seq = first.seq;
    repeat->job.secret = first.secret;
  }
  return absl::OkStatus();
}

}  // namespace sluice
