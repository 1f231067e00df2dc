#pragma once

#include "absl/status/statusor.h"
#include "server/config/config.h"
#include "server/job/job.h"
#include "server/store/job_store.h"

namespace sluice {

// All that can become of a stored job, whichever store keeps it.
//
//   queued -> running -> succeeded
//     ^  |       |-----> failed, when its attempts are used up or the failure is final
//     |  '-------|-----> cancelled
//     '----------'  after a failure, with a wait; or at no cost, if the job was not to blame

// One run of a job that a pool has ended.
struct RunReport {
  Outcome outcome = Outcome::kSucceeded;
  bool in_batch = false;
  Job& job;                                  // Its result is moved out.
  const CategoryConfig* category = nullptr;  // Null if it reached no pool.
};

Transition AfterRun(StoredJob stored, const RunReport& run, WallTime now);
// For a job whose server died, or lost its lease, while it had the job.
Transition AfterCrash(StoredJob stored, WallTime now);
// Gives back a job that was claimed and not run, to wait in `lane`.
Transition GiveBack(StoredJob stored, std::string lane);

// What a caller may ask. FAILED_PRECONDITION if the job's state does not allow it.
absl::StatusOr<Transition> Cancel(StoredJob stored, WallTime now);
absl::StatusOr<Transition> Retry(StoredJob stored, WallTime now);
absl::StatusOr<Transition> Delete(StoredJob stored, WallTime now);

// Such as `queued`.
std::string StateName(v1::JobState state);

}  // namespace sluice
