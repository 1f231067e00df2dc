#include "server/store/sqlite_rows.h"

#include <endian.h>

#include <algorithm>
#include <cstring>

#include "server/base/status_macros.h"

namespace sluice {

StoredJob JobOf(const Sqlite::Row& row, bool with_body) {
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

std::string PackNumbers(std::span<const int64_t> numbers) {
  std::string bytes;
  bytes.reserve(numbers.size_bytes());
  for (const int64_t number : numbers) {
    const uint64_t packed = htole64(number);
    bytes.append(reinterpret_cast<const char*>(&packed), sizeof(packed));
  }
  return bytes;
}

std::vector<int64_t> UnpackNumbers(absl::string_view bytes) {
  std::vector<int64_t> numbers;
  for (uint64_t packed = 0; bytes.size() >= sizeof(packed); bytes.remove_prefix(sizeof(packed))) {
    std::memcpy(&packed, bytes.data(), sizeof(packed));
    numbers.push_back(static_cast<int64_t>(le64toh(packed)));
  }
  return numbers;
}

// A claim lists each job's seq and fence. One whose fence has moved has left that claim.
absl::StatusOr<std::vector<StoredJob>> ClaimedJobs(Sqlite& database) {
  std::vector<int64_t> pairs;
  SLUICE_RETURN_IF_ERROR(database.Query("SELECT jobs FROM claims", [&](auto& row) {
    const std::vector<int64_t> more = UnpackNumbers(row.Bytes(0));
    pairs.insert(pairs.end(), more.begin(), more.end());
  }));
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
