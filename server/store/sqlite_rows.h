#pragma once

#include <span>
#include <string>
#include <vector>

#include "server/store/job_store.h"
#include "server/store/sqlite.h"

namespace sluice {

// What the reading and the writing of jobs share.

#define SLUICE_JOB_COLUMNS                                                                 \
  "jobs.seq, secret, fence, state, lane, category, caller, key, jobs.priority, attempts, " \
  "crashes, breakdowns, created, time, failures"

// In the table `counts`, in place of a state. These are counted among the queued too.
inline constexpr int kBehindKey = 0;

// From SLUICE_JOB_COLUMNS, and then the headers and the body if `with_body`.
StoredJob JobOf(const Sqlite::Row& row, bool with_body = false);

// Numbers as a blob, eight bytes each and little-endian.
std::string PackNumbers(std::span<const int64_t> numbers);
std::vector<int64_t> UnpackNumbers(absl::string_view bytes);

// The jobs that are claimed, in order of seq.
absl::StatusOr<std::vector<StoredJob>> ClaimedJobs(Sqlite& database);
// When the first job of `line` is due. None if it is empty.
absl::StatusOr<std::optional<WallTime>> FirstDue(Sqlite& database, const std::string& line);
absl::StatusOr<int64_t> BytesInUse(Sqlite& database);

}  // namespace sluice
