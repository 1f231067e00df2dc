#pragma once

#include <span>
#include <string>
#include <vector>

#include "server/store/job_rows.h"
#include "server/store/postgres.h"
#include "server/store/postgres_schema.h"

namespace sluice {

// What the reading and the writing of jobs share.

// The job whose seq is `seq`, as a table named `jobs`. LIMIT leaves the planner no other way to it.
#define SLUICE_LOOK_UP_JOB(seq) \
  "LATERAL (SELECT * FROM sluice_jobs WHERE seq = " seq " LIMIT 1) jobs"

// In the table of counts, in place of a state and with no lane: the bytes of all jobs.
inline constexpr int64_t kBytesOfJobs = 6;
inline constexpr int64_t kBytesOfARow = 200;  // Besides its headers and its body.

absl::StatusOr<StoreUse> ReadUse(Postgres& database);
// The jobs that are still in these claims, in order of seq. The first column is the packed jobs.
absl::StatusOr<std::vector<StoredJob>> JobsOfClaims(Postgres& database,
                                                    std::span<const Postgres::Row> claims);
// By seq and fence, for the jobs from `low` to `high` that any replica has begun.
absl::StatusOr<std::map<std::pair<int64_t, int64_t>, float>> ProgressOfBegun(Postgres& database,
                                                                             int64_t low,
                                                                             int64_t high);

// Holds until the end of the transaction. The keys are digests. They share a few locks, since the
// server has room for only some thousands, and those are taken in order.
void LockKeys(Postgres& database, LockSpace space, const std::vector<std::string>& keys);

}  // namespace sluice
