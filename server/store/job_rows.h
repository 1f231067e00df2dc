#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "server/store/job_store.h"

namespace sluice {

// How both stores lay jobs out in tables.

#define SLUICE_JOB_COLUMNS                                                                 \
  "jobs.seq, secret, fence, state, lane, category, caller, key, jobs.priority, attempts, " \
  "crashes, breakdowns, created, time, failures"

// In the table of counts, in place of a state. These are counted among the queued too.
inline constexpr int kBehindKey = 0;
inline constexpr int64_t kMostRowsScanned = 50'000;
inline constexpr size_t kMostPurgedAtOnce = 2000;

// From SLUICE_JOB_COLUMNS, and then the headers and the body if `with_body`.
StoredJob JobOf(const auto& row, bool with_body = false) {
  const auto text = [&](int column) { return std::string(row.Bytes(column)); };
  const auto number = [&](int column) { return static_cast<int>(row.Integer(column)); };
  return {.seq = row.Integer(0),
          .secret = row.Integer(1),
          .fence = row.Integer(2),
          .state = static_cast<v1::JobState>(
              std::clamp<int>(number(3), v1::JOB_STATE_QUEUED, v1::JobState_MAX)),
          .lane = text(4),
          .category = text(5),
          .caller = text(6),
          .key = text(7),
          .priority = static_cast<Priority>(std::clamp<int>(number(8), 0, kPriorities - 1)),
          .attempts = number(9),
          .crashes = number(10),
          .breakdowns = number(11),
          .created = row.Time(12),
          .time = row.Time(13),
          .failures = text(14),
          .headers = with_body ? text(15) : "",
          .body = with_body ? text(16) : ""};
}

// Numbers as a blob, eight bytes each and little-endian. Unpacking appends them.
std::string PackNumbers(std::span<const int64_t> numbers);
void UnpackNumbers(absl::string_view bytes, std::vector<int64_t>& numbers);
// A claim lists each job's seq and fence. One whose fence has moved has left that claim.
std::string PackClaim(std::span<const StoredJob> jobs);

// For JobStore::Scan, from all the jobs in that state in order of seq.
JobPage PageOf(std::vector<StoredJob> jobs, int64_t from, bool upwards, size_t limit);

}  // namespace sluice
