#pragma once

#include <vector>

#include "absl/container/flat_hash_set.h"
#include "server/backlog/held_jobs.h"
#include "server/backlog/watchers.h"

namespace sluice {

// Finds out what other replicas have done to the jobs that this one holds or watches, and tells
// them which it has begun. The backlog's thread uses it.
//
// It polls. LISTEN would be quicker, but each NOTIFY takes a lock that makes the commits of a whole
// server wait in turn, and a listening connection can die unnoticed.
class Lookout {
 public:
  Lookout(const HeldJobs& held, Watchers& watchers) : held_(held), watchers_(watchers) {}

  TimePoint next_look() const { return next_look_; }
  // `began` is when this round of looking did. The more it costs, the later the next.
  absl::Status Look(JobStore::Transaction& store, TimePoint began);
  // Once that transaction is committed. Stops the jobs that were cancelled or taken over.
  void Act();

 private:
  const HeldJobs& held_;
  Watchers& watchers_;
  TimePoint next_look_;
  TimePoint next_showing_;
  std::vector<JobMark> shown_;
  absl::flat_hash_set<int64_t> held_before_;
  std::vector<JobMark> lost_;
  absl::flat_hash_map<int64_t, JobMark> watched_;  // As last seen.
  absl::flat_hash_map<int64_t, JobMark> watched_now_;
};

}  // namespace sluice
