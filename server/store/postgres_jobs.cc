#include "server/store/postgres_jobs.h"

#include <algorithm>

#include "server/base/status_macros.h"
#include "server/store/postgres_transaction.h"

namespace sluice {
namespace {

constexpr int64_t kFewestClaimedForAVacuum = 100'000;

// Marks those that some replica has begun. The jobs are in order of seq, either way.
absl::Status ShowRunning(Postgres& database, std::span<StoredJob> jobs) {
  if (std::all_of(jobs.begin(), jobs.end(), [](const auto& job) { return IsFinal(job.state); })) {
    return absl::OkStatus();
  }
  const auto [low, high] = std::minmax(jobs.front().seq, jobs.back().seq);
  SLUICE_ASSIGN_OR_RETURN(begun, ProgressOfBegun(database, low, high));
  for (StoredJob& job : jobs) {
    const auto found = begun.find({job.seq, job.fence});
    if (found == begun.end()) continue;
    job.state = v1::JOB_STATE_RUNNING;
    job.progress = found->second;
  }
  return absl::OkStatus();
}

absl::StatusOr<JobPage> ScanTable(Postgres& database, v1::JobState state, int64_t from,
                                  bool upwards, size_t limit) {
  if (state == v1::JOB_STATE_RUNNING) {
    SLUICE_ASSIGN_OR_RETURN(claims, database.Query("SELECT jobs FROM sluice_claims"));
    SLUICE_ASSIGN_OR_RETURN(claimed, JobsOfClaims(database, claims));
    return PageOf(std::move(claimed), from, upwards, limit);
  }
#define SLUICE_SCAN(where, order)                                                           \
  "SELECT " SLUICE_JOB_COLUMNS " FROM sluice_jobs jobs WHERE " where " ORDER BY seq " order \
  " LIMIT $1"
  JobPage page;
  const char* sql = upwards ? SLUICE_SCAN("state = 4 AND seq > $2", "")
                            : SLUICE_SCAN("state = 4 AND seq < $2", "DESC");
  std::vector<Parameter> parameters = {static_cast<int64_t>(limit), from};
  if (state != v1::JOB_STATE_FAILED) {
    SLUICE_ASSIGN_OR_RETURN(
        first, database.Integer(upwards ? "SELECT min(seq) FROM sluice_jobs WHERE seq > $1"
                                        : "SELECT max(seq) FROM sluice_jobs WHERE seq < $1",
                                {from}));
    if (first == 0) return page;
    page.next = std::max<int64_t>(0, first + (upwards ? kMostRowsScanned : -kMostRowsScanned));
    sql = upwards ? SLUICE_SCAN("seq > $2 AND seq <= $3 AND $4 IN (0, state)", "")
                  : SLUICE_SCAN("seq < $2 AND seq >= $3 AND $4 IN (0, state)", "DESC");
    parameters.insert(parameters.end(), {page.next, int64_t{state}});
  }
  SLUICE_ASSIGN_OR_RETURN(rows, database.Query(sql, parameters));
  for (const Postgres::Row& row : rows) page.jobs.push_back(JobOf(row));
  if (page.jobs.size() == limit) page.next = page.jobs.back().seq;
  return page;
}

absl::StatusOr<std::map<std::string, LaneCensus>> CountLanes(Postgres& database, WallTime now) {
  SLUICE_ASSIGN_OR_RETURN(
      counts,
      database.Query(
          "SELECT lane, state, sum(total)::bigint FROM sluice_counts WHERE state BETWEEN 0 AND 5 "
          "GROUP BY lane, state HAVING sum(total) <> 0 UNION ALL "
          "SELECT lane, 2, count(*) FROM sluice_begun, unnest(lanes) lane "
          "WHERE replica IN (SELECT id FROM sluice_replicas) GROUP BY lane"));
  std::map<std::string, LaneCensus> lanes;
  for (const Postgres::Row& row : counts) {
    lanes[std::string(row.Bytes(0))].jobs[row.Integer(1)] = row.Integer(2);
  }
  std::vector<std::string> unfinished;
  for (auto& [name, lane] : lanes) {
    lane.behind_key = std::exchange(lane.jobs[kBehindKey], 0);
    int64_t& queued = lane.jobs[v1::JOB_STATE_QUEUED];
    int64_t& running = lane.jobs[v1::JOB_STATE_RUNNING];
    if (queued > 0) unfinished.push_back(name);
    queued -= running = std::min(running, queued);
  }
  if (unfinished.empty()) return lanes;
  SLUICE_ASSIGN_OR_RETURN(
      waits, database.Query(
                 "SELECT lane, "
                 "  sum((SELECT count(*) FROM sluice_queue WHERE line = lane AND priority = p AND "
                 "due > $2))::bigint, "
                 "  min((SELECT min(due) FROM sluice_queue WHERE line = lane AND priority = p)) "
                 "FROM unnest($1) lane, generate_series(0::bigint, 2) p GROUP BY lane",
                 {Parameter::Column(unfinished), now}));
  for (const Postgres::Row& row : waits) {
    LaneCensus& lane = lanes[std::string(row.Bytes(0))];
    lane.delayed = row.Integer(1);
    if (row.Integer(2) != 0) lane.first_due = row.Time(2);
  }
  return lanes;
}

class PostgresJobs final : public JobStore {
 public:
  explicit PostgresJobs(PostgresDatabase& database)
      : database_(database), claims_{database.replica()} {}

  bool is_shared() const override { return true; }
  WallTime Now() const override { return database_.Now(); }

  absl::Status Transact(absl::FunctionRef<absl::Status(Transaction&)> work) override {
    return database_.Use(PostgresDatabase::kWriting, [&](Postgres& database) {
      PostgresTransaction transaction(database, Now(), claims_);
      SLUICE_RETURN_IF_ERROR(database.Transaction([&] {
        SLUICE_RETURN_IF_ERROR(work(transaction));
        return transaction.Finish();
      }));
      claimed_since_vacuum_ += transaction.OnCommit();
      return absl::OkStatus();
    });
  }

  absl::StatusOr<std::optional<StoredJob>> Read(int64_t seq) override {
    return database_.Use(
        PostgresDatabase::kReading,
        [&](Postgres& database) -> absl::StatusOr<std::optional<StoredJob>> {
          SLUICE_ASSIGN_OR_RETURN(
              rows,
              database.Query("SELECT " SLUICE_JOB_COLUMNS ", CASE state WHEN 3 THEN headers END, "
                             "CASE state WHEN 3 THEN body END FROM sluice_jobs jobs WHERE seq = $1",
                             {seq}));
          if (rows.empty()) return std::nullopt;
          StoredJob job = JobOf(rows.front(), /*with_body=*/true);
          SLUICE_RETURN_IF_ERROR(ShowRunning(database, {&job, 1}));
          return job;
        });
  }

  absl::StatusOr<JobPage> Scan(v1::JobState state, int64_t from, bool upwards,
                               size_t limit) override {
    return database_.Use(
        PostgresDatabase::kReading, [&](Postgres& database) -> absl::StatusOr<JobPage> {
          SLUICE_ASSIGN_OR_RETURN(page, ScanTable(database, state, from, upwards, limit));
          SLUICE_RETURN_IF_ERROR(ShowRunning(database, page.jobs));
          return std::move(page);
        });
  }

  absl::StatusOr<std::map<std::string, LaneCensus>> Census() override {
    return database_.Use(PostgresDatabase::kUpkeep,
                         [&](Postgres& database) { return CountLanes(database, Now()); });
  }

  absl::StatusOr<int64_t> Bytes() override {
    SLUICE_ASSIGN_OR_RETURN(use, database_.Use(PostgresDatabase::kUpkeep, &ReadUse));
    unfinished_jobs_ = use.unfinished_jobs;
    return use.bytes;
  }

  // Each claim walks over the queue's dead rows, and autovacuum looks only once a minute. A vacuum
  // reads the whole index, so a deep backlog gets fewer of them.
  void Tidy() override {
    if (claimed_since_vacuum_ < std::max(kFewestClaimedForAVacuum, unfinished_jobs_ / 10)) return;
    claimed_since_vacuum_ = 0;
    database_
        .Use(PostgresDatabase::kUpkeep,
             [](Postgres& database) {
               return database
                   .Query(
                       "VACUUM (SKIP_LOCKED, INDEX_CLEANUP ON) sluice_queue, sluice_claims, "
                       "sluice_keyed")
                   .status();
             })
        .IgnoreError();
  }

 private:
  PostgresDatabase& database_;
  OwnClaims claims_;
  std::atomic<int64_t> claimed_since_vacuum_ = 0;
  std::atomic<int64_t> unfinished_jobs_ = 0;
};

}  // namespace

std::unique_ptr<JobStore> MakePostgresJobs(PostgresDatabase& database) {
  return std::make_unique<PostgresJobs>(database);
}

}  // namespace sluice
