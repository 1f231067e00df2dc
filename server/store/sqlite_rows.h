#pragma once

#include <string>
#include <vector>

#include "server/store/job_rows.h"
#include "server/store/sqlite.h"

namespace sluice {

// What the reading and the writing of jobs share.

// The jobs that are claimed, in order of seq.
absl::StatusOr<std::vector<StoredJob>> ClaimedJobs(Sqlite& database);
// When the first job of `line` is due. None if it is empty.
absl::StatusOr<std::optional<WallTime>> FirstDue(Sqlite& database, const std::string& line);
absl::StatusOr<int64_t> BytesInUse(Sqlite& database);

}  // namespace sluice
