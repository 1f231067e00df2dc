#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "server/backlog/held_jobs.h"
#include "server/dispatch/dispatcher.h"

namespace sluice {

// Shows stored jobs as the API does: what the store has, and what only this server knows of those
// that it holds. Any thread may use it, and it blocks.
class Viewer {
 public:
  Viewer(JobStore& store, const HeldJobs& held, const Dispatcher& dispatcher)
      : store_(store), held_(held), dispatcher_(dispatcher) {}

  // None if there is no such job.
  absl::StatusOr<std::optional<v1::Job>> Get(int64_t seq) const;
  // For a list.
  v1::Job Summarise(StoredJob stored) const;
  // The state that it would show.
  v1::JobState StateOf(const StoredJob& stored) const;

 private:
  v1::Job Describe(StoredJob stored, const std::optional<JobMark>& glimpse) const;

  JobStore& store_;
  const HeldJobs& held_;
  const Dispatcher& dispatcher_;
};

// How far the store's clock is from the system's. 0 unless one of them has jumped.
Duration ClockGap(const JobStore& store);

}  // namespace sluice
