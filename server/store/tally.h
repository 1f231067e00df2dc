#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "server/store/job_rows.h"

namespace sluice {

// Whether a job in this state is deleted when its retention ends.
inline bool Expires(v1::JobState state) {
  return state == v1::JOB_STATE_SUCCEEDED || state == v1::JOB_STATE_CANCELLED;
}

// What one transaction gathers, to write it once at its end.
struct Tally {
  void Count(const std::string& lane, v1::JobState state, int change) {
    counts[lane][IsFinal(state) ? state : v1::JOB_STATE_QUEUED] += change;
  }
  // For each transition, once it is known whether it was applied.
  void Note(const Transition& transition) {
    const StoredJob& job = transition.job;
    if (job.claim != 0) ++left_claims[job.claim];
    if (!transition.applied) return;
    Count(transition.old_lane, transition.old_state, -1);
    if (transition.deletes) return;
    Count(job.lane, job.state, 1);
    if (Expires(job.state)) endings.push_back(job.seq);
  }
  int64_t more_unfinished() const {
    int64_t jobs = 0;
    for (const auto& [lane, changes] : counts) jobs += changes[v1::JOB_STATE_QUEUED];
    return jobs;
  }

  std::map<std::string, std::array<int64_t, v1::JobState_ARRAYSIZE>> counts;  // Changes.
  std::map<int64_t, int64_t> left_claims;  // How many jobs have left each.
  std::vector<int64_t> endings;
};

}  // namespace sluice
