#include "server/store/postgres_rows.h"

#include <bit>
#include <set>

#include "server/base/status_macros.h"

namespace sluice {

absl::StatusOr<StoreUse> ReadUse(Postgres& database) {
  SLUICE_ASSIGN_OR_RETURN(rows,
                          database.Query("SELECT sum(total) FILTER (WHERE state = 1)::bigint, "
                                         "sum(total) FILTER (WHERE state = $1)::bigint "
                                         "FROM sluice_counts WHERE state IN (1, $1)",
                                         {kBytesOfJobs}));
  return StoreUse{rows.front().Integer(0), rows.front().Integer(1)};
}

absl::StatusOr<std::vector<StoredJob>> JobsOfClaims(Postgres& database,
                                                    std::span<const Postgres::Row> claims) {
  std::vector<int64_t> pairs;
  for (const Postgres::Row& claim : claims) UnpackNumbers(claim.Bytes(0), pairs);
  std::vector<StoredJob> jobs;
  if (pairs.empty()) return jobs;
  SLUICE_ASSIGN_OR_RETURN(
      rows, database.Query("SELECT " SLUICE_JOB_COLUMNS
                           " FROM generate_series(1, cardinality($1), 2) i, " SLUICE_LOOK_UP_JOB(
                               "$1[i] AND fence = $1[i + 1]") " ORDER BY seq",
                           {Parameter::Column(pairs)}));
  for (const Postgres::Row& row : rows) jobs.push_back(JobOf(row));
  return jobs;
}

absl::StatusOr<std::map<std::pair<int64_t, int64_t>, float>> ProgressOfBegun(Postgres& database,
                                                                             int64_t low,
                                                                             int64_t high) {
  const char* sql =
      low == high ? "SELECT $1, fences[i], progress[i] FROM sluice_begun, array_position(seqs, $2) "
                    "i WHERE i > 0"
                  : "SELECT seq, fence, bits FROM sluice_begun, unnest(seqs, fences, progress) "
                    "job (seq, fence, bits) WHERE seq BETWEEN $1 AND $2";
  SLUICE_ASSIGN_OR_RETURN(rows, database.Query(sql, {low, high}));
  std::map<std::pair<int64_t, int64_t>, float> begun;
  for (const Postgres::Row& row : rows) {
    begun[{row.Integer(0), row.Integer(1)}] =
        std::bit_cast<float>(static_cast<int32_t>(row.Integer(2)));
  }
  return begun;
}

void LockKeys(Postgres& database, LockSpace space, const std::vector<std::string>& keys) {
  std::set<int64_t> locks;
  for (const std::string& key : keys) locks.insert(static_cast<uint8_t>(key.front()));
  database.Send(
      "SELECT count(pg_advisory_xact_lock($1::integer, lock::integer)) FROM unnest($2) lock",
      {static_cast<int64_t>(space), Parameter::Column(locks)});
}

}  // namespace sluice
