#include "server/store/sqlite_rows.h"

#include <algorithm>

#include "server/base/status_macros.h"

namespace sluice {

absl::StatusOr<std::vector<StoredJob>> ClaimedJobs(Sqlite& database) {
  std::vector<int64_t> pairs;
  SLUICE_RETURN_IF_ERROR(database.Query("SELECT jobs FROM claims",
                                        [&](auto& row) { UnpackNumbers(row.Bytes(0), pairs); }));
  std::vector<StoredJob> jobs;
  for (size_t i = 0; i + 1 < pairs.size(); i += 2) {
    SLUICE_RETURN_IF_ERROR(database.Query(
        "SELECT " SLUICE_JOB_COLUMNS " FROM jobs WHERE seq = ? AND fence = ?",
        [&](auto& row) { jobs.push_back(JobOf(row)); }, pairs[i], pairs[i + 1]));
  }
  std::sort(jobs.begin(), jobs.end(), [](const auto& a, const auto& b) { return a.seq < b.seq; });
  return jobs;
}

absl::StatusOr<std::optional<WallTime>> FirstDue(Sqlite& database, const std::string& line) {
  std::optional<WallTime> first;
  for (int priority = 0; priority < static_cast<int>(kPriorities); ++priority) {
    SLUICE_RETURN_IF_ERROR(database.Query(
        "SELECT due FROM queue WHERE line = ? AND priority = ? ORDER BY due LIMIT 1",
        [&](auto& row) { first = std::min(first.value_or(WallTime::max()), row.Time(0)); }, line,
        priority));
  }
  return first;
}

absl::StatusOr<int64_t> BytesInUse(Sqlite& database) {
  return database.Integer(
      "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, "
      "pragma_freelist_count, pragma_page_size");
}

}  // namespace sluice
