#include "server/store/sqlite_jobs.h"

#include <algorithm>

#include "server/base/status_macros.h"
#include "server/store/sqlite_rows.h"
#include "server/store/sqlite_transaction.h"

namespace sluice {
namespace {

class SqliteJobs final : public JobStore {
 public:
  SqliteJobs(DataDirectory& directory, std::unique_ptr<Sqlite> reader, int64_t last_seq,
             WallTime start)
      : directory_(directory), start_(start), last_seq_(last_seq), reader_(std::move(reader)) {}

  WallTime Now() const override { return start_ + (SteadyNow() - steady_start_); }

  absl::Status Transact(absl::FunctionRef<absl::Status(Transaction&)> work) override {
    return directory_.Use([&](Sqlite& database) {
      return database.Transaction([&] {
        SqliteTransaction transaction(database, Now(), last_seq_);
        SLUICE_RETURN_IF_ERROR(work(transaction));
        return transaction.Finish();
      });
    });
  }

  absl::StatusOr<std::optional<StoredJob>> Read(int64_t seq) override {
    std::optional<StoredJob> job;
    MutexLock lock(mutex_);
    SLUICE_RETURN_IF_ERROR(reader_->Query(
        "SELECT " SLUICE_JOB_COLUMNS
        ", iif(state = 3, headers, ''), iif(state = 3, body, '') FROM jobs WHERE seq = ?",
        [&](auto& row) { job = JobOf(row, /*with_body=*/true); }, seq));
    return job;
  }

  absl::StatusOr<JobPage> Scan(v1::JobState state, int64_t from, bool upwards,
                               size_t limit) override {
    JobPage page;
    const auto keep_row = [&](const Sqlite::Row& row) {
      page.jobs.push_back(JobOf(row));
      if (page.jobs.size() == limit) page.next = page.jobs.back().seq;
      return page.jobs.size() < limit;
    };
    MutexLock lock(mutex_);
    if (state == v1::JOB_STATE_RUNNING) {
      SLUICE_ASSIGN_OR_RETURN(claimed, ClaimedJobs(*reader_));
      return PageOf(std::move(claimed), from, upwards, limit);
    }
    if (state == v1::JOB_STATE_FAILED) {
#define SLUICE_DEAD \
  "SELECT " SLUICE_JOB_COLUMNS " FROM jobs INDEXED BY dead_letters WHERE state = 4 "
      SLUICE_RETURN_IF_ERROR(reader_->QueryWhile(upwards ? SLUICE_DEAD "AND seq > ? ORDER BY seq"
                                                         : SLUICE_DEAD
                                                     "AND seq < ? ORDER BY seq DESC",
                                                 keep_row, from));
    } else {
      SLUICE_ASSIGN_OR_RETURN(first,
                              reader_->Integer(upwards ? "SELECT min(seq) FROM jobs WHERE seq > ?"
                                                       : "SELECT max(seq) FROM jobs WHERE seq < ?",
                                               from));
      if (first == 0) return page;
      const int64_t last = page.next =
          std::max<int64_t>(0, first + (upwards ? kMostRowsScanned : -kMostRowsScanned));
#define SLUICE_RANGE \
  "SELECT " SLUICE_JOB_COLUMNS " FROM jobs WHERE seq BETWEEN ? AND ? AND ?3 IN (0, state) "
      SLUICE_RETURN_IF_ERROR(reader_->QueryWhile(
          upwards ? SLUICE_RANGE "ORDER BY seq" : SLUICE_RANGE "ORDER BY seq DESC", keep_row,
          std::min(first, last), std::max(first, last), state));
    }
    return page;
  }

  absl::StatusOr<std::map<std::string, LaneCensus>> Census() override {
    std::map<std::string, LaneCensus> lanes;
    MutexLock lock(mutex_);
    SLUICE_RETURN_IF_ERROR(reader_->Query(
        "SELECT lane, state, jobs FROM counts WHERE state BETWEEN 0 AND 5", [&](auto& row) {
          lanes[std::string(row.Bytes(0))].jobs[row.Integer(1)] = row.Integer(2);
        }));
    for (auto& [name, lane] : lanes) {
      lane.behind_key = std::exchange(lane.jobs[kBehindKey], 0);
      if (lane.jobs[v1::JOB_STATE_QUEUED] == 0) continue;
      SLUICE_ASSIGN_OR_RETURN(
          delayed,
          reader_->Integer(
              "SELECT count(*) FROM queue WHERE line = ? AND priority IN (0, 1, 2) AND due > ?",
              name, Now()));
      SLUICE_ASSIGN_OR_RETURN(first_due, FirstDue(*reader_, name));
      lane.delayed = delayed;
      lane.first_due = first_due;
    }
    return lanes;
  }

  absl::StatusOr<int64_t> Bytes() override {
    MutexLock lock(mutex_);
    return BytesInUse(*reader_);
  }

 private:
  DataDirectory& directory_;
  const WallTime start_;
  const TimePoint steady_start_ = SteadyNow();
  int64_t last_seq_;

  Mutex mutex_;
  const std::unique_ptr<Sqlite> reader_ ABSL_PT_GUARDED_BY(mutex_);
};

}  // namespace

absl::StatusOr<std::unique_ptr<JobStore>> OpenSqliteJobs(DataDirectory& directory) {
  SLUICE_ASSIGN_OR_RETURN(
      reader, Sqlite::Open(directory.Use([](Sqlite& database) { return database.path(); }),
                           /*read_only=*/true));
  SLUICE_ASSIGN_OR_RETURN(last_seq, reader->Integer("SELECT max(seq) FROM jobs"));
  // If the system's clock has gone back, jobs that were due must not wait for it.
  SLUICE_ASSIGN_OR_RETURN(last_commit, reader->Integer("SELECT time FROM clock"));
  const WallTime start =
      std::max<WallTime>(std::chrono::system_clock::now(), WallTime(Duration(last_commit)));
  return std::make_unique<SqliteJobs>(directory, std::move(reader), last_seq, start);
}

}  // namespace sluice
