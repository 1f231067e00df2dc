#include "server/store/sqlite_transaction.h"

#include "server/base/status_macros.h"
#include "server/store/sqlite_rows.h"

namespace sluice {
namespace {

int Number(Priority priority) { return static_cast<int>(priority); }

}  // namespace

absl::StatusOr<StoreUse> SqliteTransaction::Use() {
  SLUICE_ASSIGN_OR_RETURN(unfinished,
                          database_.Integer("SELECT sum(jobs) FROM counts WHERE state = 1"));
  SLUICE_ASSIGN_OR_RETURN(bytes, BytesInUse(database_));
  return StoreUse{unfinished + tally_.more_unfinished(), bytes};
}

absl::StatusOr<std::map<std::string, FirstUse>> SqliteTransaction::FirstUses(
    const std::vector<std::string>& keys) {
  std::map<std::string, FirstUse> uses;
  for (const std::string& key : keys) {
    const auto keep = [&](auto& row) {
      uses[key] = {row.Integer(0), row.Integer(1), std::string(row.Bytes(2))};
    };
    SLUICE_RETURN_IF_ERROR(
        database_.Query("SELECT seq, secret, content FROM idempotency WHERE key = ?", keep, key));
  }
  return uses;
}

absl::Status SqliteTransaction::Insert(std::span<NewJob* const> jobs) {
  for (NewJob* fresh : jobs) {
    StoredJob& job = fresh->job;
    job.seq = ++last_seq_;
    job.created = now_;
    job.time = now_ + fresh->delay;
    SLUICE_RETURN_IF_ERROR(database_.Run(
        "INSERT INTO jobs VALUES (?, ?, 0, 1, ?, ?, ?, ?, ?, 0, 0, 0, ?, ?, ?, x'', ?, ?)", job.seq,
        job.secret, job.lane, job.category, job.caller, job.key, Number(job.priority), job.created,
        job.time, fresh->idempotency, job.headers, job.body));
    if (!fresh->idempotency.empty()) {
      SLUICE_RETURN_IF_ERROR(database_.Run("INSERT INTO idempotency VALUES (?, ?, ?, ?)",
                                           fresh->idempotency, job.seq, job.secret,
                                           fresh->content));
    }
    tally_.Count(job.lane, job.state, 1);
    SLUICE_RETURN_IF_ERROR(Admit(job));
  }
  return absl::OkStatus();
}

// Puts a job in its line, or else at the back of those that wait for its key.
absl::Status SqliteTransaction::Admit(const StoredJob& job) {
  if (job.key.empty()) return Enqueue(job);
  const std::string key = job.order_key();
  SLUICE_ASSIGN_OR_RETURN(last,
                          database_.Integer("SELECT max(place) FROM keyed WHERE key = ?", key));
  SLUICE_RETURN_IF_ERROR(
      database_.Run("INSERT INTO keyed VALUES (?, ?, ?)", job.seq, key, last + 1));
  if (last == 0) return Enqueue(job);
  ++tally_.counts[job.lane][kBehindKey];
  return absl::OkStatus();
}

absl::Status SqliteTransaction::Enqueue(const StoredJob& job) {
  const std::string line = job.line();
  Joined(line, job.time);
  return database_.Run("INSERT INTO queue VALUES (?, ?, ?, ?)", line, Number(job.priority),
                       job.time, job.seq);
}

absl::Status SqliteTransaction::PassKeyOn(const StoredJob& job) {
  const std::string key = job.order_key();
  const auto first = [&] {
    return database_.Integer("SELECT seq FROM keyed WHERE key = ? ORDER BY place LIMIT 1", key);
  };
  SLUICE_ASSIGN_OR_RETURN(holder, first());
  SLUICE_RETURN_IF_ERROR(database_.Run("DELETE FROM keyed WHERE seq = ?", job.seq));
  if (holder != job.seq) {
    --tally_.counts[job.lane][kBehindKey];
    return absl::OkStatus();
  }
  SLUICE_ASSIGN_OR_RETURN(successor, first());
  std::optional<StoredJob> next;
  SLUICE_RETURN_IF_ERROR(database_.Query(
      "SELECT " SLUICE_JOB_COLUMNS " FROM jobs WHERE seq = ?",
      [&](auto& row) { next = JobOf(row); }, successor));
  if (!next) return absl::OkStatus();
  --tally_.counts[next->lane][kBehindKey];
  return Enqueue(*next);
}

absl::Status SqliteTransaction::Apply(std::span<Transition* const> transitions) {
  for (Transition* transition : transitions) {
    SLUICE_RETURN_IF_ERROR(Write(*transition));
    tally_.Note(*transition);
    if (transition->applied) SLUICE_RETURN_IF_ERROR(Move(*transition));
  }
  return absl::OkStatus();
}

absl::Status SqliteTransaction::Write(Transition& transition) {
  const StoredJob& job = transition.job;
  if (transition.deletes) {
    SLUICE_ASSIGN_OR_RETURN(
        same,
        database_.Integer("SELECT 1 FROM jobs WHERE seq = ? AND fence = ?", job.seq, job.fence));
    transition.applied = same != 0;
    return transition.applied ? Delete(job.seq) : absl::OkStatus();
  }
  SLUICE_RETURN_IF_ERROR(
      job.state == v1::JOB_STATE_SUCCEEDED
          ? database_.Run("UPDATE jobs SET fence = fence + 1, state = 3, attempts = ?, time = ?, "
                          "headers = ?, body = ? WHERE seq = ? AND fence = ?",
                          job.attempts, job.time, job.headers, job.body, job.seq, job.fence)
          : database_.Run(
                "UPDATE jobs SET fence = fence + 1, state = ?, lane = ?, attempts = ?, crashes = "
                "?, breakdowns = ?, time = ?, failures = ? WHERE seq = ? AND fence = ?",
                job.state, job.lane, job.attempts, job.crashes, job.breakdowns, job.time,
                job.failures, job.seq, job.fence));
  transition.applied = database_.changes() > 0;
  return absl::OkStatus();
}

// Brings the other tables in line with a job's row.
absl::Status SqliteTransaction::Move(const Transition& transition) {
  const StoredJob& job = transition.job;
  if (transition.deletes) return absl::OkStatus();
  if (IsFinal(transition.old_state)) return Admit(job);
  if (job.claim == 0) {
    SLUICE_RETURN_IF_ERROR(
        database_.Run("DELETE FROM queue WHERE line = ? AND priority = ? AND due = ? AND seq = ?",
                      transition.old_line, Number(job.priority), transition.old_time, job.seq));
  }
  if (!IsFinal(job.state)) return Enqueue(job);
  return job.key.empty() ? absl::OkStatus() : PassKeyOn(job);
}

absl::Status SqliteTransaction::Delete(int64_t seq) {
  SLUICE_RETURN_IF_ERROR(database_.Run(
      "DELETE FROM idempotency WHERE key = (SELECT idempotency FROM jobs WHERE seq = ?)", seq));
  return database_.Run("DELETE FROM jobs WHERE seq = ?", seq);
}

absl::StatusOr<std::optional<WallTime>> SqliteTransaction::Take(const Claim& claim,
                                                                std::vector<StoredJob>& jobs) {
  const size_t start = jobs.size();
  size_t bytes = 0;
  const auto has_room = [&] {
    return jobs.size() - start < claim.most_jobs && bytes < claim.most_bytes;
  };
  const auto take = [&](const Sqlite::Row& row) {
    bytes += jobs.emplace_back(JobOf(row, /*with_body=*/true)).body.size();
    return has_room();
  };
  for (size_t turn = 0; turn < kPriorities && has_room(); ++turn) {
    const auto priority = static_cast<int>((Index(claim.first) + turn) % kPriorities);
    const size_t before = jobs.size();
    SLUICE_RETURN_IF_ERROR(
        database_.QueryWhile("SELECT " SLUICE_JOB_COLUMNS
                             ", headers, body FROM queue CROSS JOIN jobs USING (seq) WHERE line = "
                             "? AND queue.priority = ? AND due <= ? ORDER BY due, queue.seq",
                             take, claim.line, priority, now_));
    if (jobs.size() == before) continue;
    SLUICE_RETURN_IF_ERROR(
        database_.Run("DELETE FROM queue WHERE line = ? AND priority = ? AND (due, seq) <= (?, ?)",
                      claim.line, priority, jobs.back().time, jobs.back().seq));
  }
  const std::span<StoredJob> taken = std::span(jobs).subspan(start);
  if (!taken.empty()) {
    SLUICE_ASSIGN_OR_RETURN(id,
                            database_.Integer("INSERT INTO claims VALUES (NULL, ?, ?) RETURNING id",
                                              std::ssize(taken), PackClaim(taken)));
    for (StoredJob& job : taken) job.claim = id;
  }
  return FirstDue(database_, claim.line);
}

absl::StatusOr<std::vector<Abandoned>> SqliteTransaction::TakeAbandoned() {
  SLUICE_ASSIGN_OR_RETURN(jobs, ClaimedJobs(database_));
  SLUICE_RETURN_IF_ERROR(database_.Run("DELETE FROM claims WHERE id > 0"));
  std::vector<Abandoned> abandoned;
  abandoned.reserve(jobs.size());
  for (StoredJob& job : jobs) abandoned.push_back({std::move(job)});
  return abandoned;
}

absl::StatusOr<std::optional<WallTime>> SqliteTransaction::Purge(WallTime time) {
  std::optional<WallTime> oldest_left;
  std::vector<int64_t> seqs;
  int64_t last = 0;
  const auto gather = [&](const Sqlite::Row& row) {
    if (row.Time(1) > time || seqs.size() >= kMostPurgedAtOnce) {
      return oldest_left = row.Time(1), false;
    }
    UnpackNumbers(row.Bytes(2), seqs);
    last = row.Integer(0);
    return true;
  };
  SLUICE_RETURN_IF_ERROR(
      database_.QueryWhile("SELECT id, time, jobs FROM endings ORDER BY id", gather));
  SLUICE_RETURN_IF_ERROR(database_.Run("DELETE FROM endings WHERE id <= ?", last));
  for (const int64_t seq : seqs) {
    bool expired = false;  // It may have been retried or deleted since.
    const auto count = [&](const Sqlite::Row& row) {
      const auto state = static_cast<v1::JobState>(row.Integer(0));
      expired = Expires(state);
      if (expired) tally_.Count(std::string(row.Bytes(1)), state, -1);
    };
    SLUICE_RETURN_IF_ERROR(database_.Query(
        "SELECT state, lane FROM jobs WHERE seq = ? AND time <= ?", count, seq, time));
    if (expired) SLUICE_RETURN_IF_ERROR(Delete(seq));
  }
  return oldest_left || tally_.endings.empty() ? oldest_left : now_;
}

absl::StatusOr<JobStore::Lines> SqliteTransaction::AllLines() {
  JobStore::Lines lines;
  for (std::string line;;) {
    const std::string before = std::exchange(line, {});
    SLUICE_RETURN_IF_ERROR(database_.Query(
        "SELECT min(line) FROM queue WHERE line > ?",
        [&](auto& row) { line = std::string(row.Bytes(0)); }, before));
    if (line.empty()) return lines;
    SLUICE_ASSIGN_OR_RETURN(due, FirstDue(database_, line));
    lines[line] = due.value_or(now_);
  }
}

absl::Status SqliteTransaction::Finish() {
  if (!tally_.counts.empty()) {
    SLUICE_RETURN_IF_ERROR(database_.Run("REPLACE INTO clock VALUES (1, ?)", now_));
  }
  for (const auto& [lane, changes] : tally_.counts) {
    for (int state = 0; state < std::ssize(changes); ++state) {
      if (changes[state] == 0) continue;
      SLUICE_RETURN_IF_ERROR(
          database_.Run("INSERT INTO counts VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET jobs = jobs "
                        "+ excluded.jobs",
                        lane, state, changes[state]));
    }
    SLUICE_RETURN_IF_ERROR(database_.Run("DELETE FROM counts WHERE lane = ? AND jobs = 0", lane));
  }
  for (const auto& [id, left] : tally_.left_claims) {
    SLUICE_RETURN_IF_ERROR(
        database_.Run("DELETE FROM claims WHERE id = ? AND open <= ?", id, left));
    SLUICE_RETURN_IF_ERROR(
        database_.Run("UPDATE claims SET open = open - ? WHERE id = ?", left, id));
  }
  if (tally_.endings.empty()) return absl::OkStatus();
  return database_.Run("INSERT INTO endings VALUES (NULL, ?, ?)", now_,
                       PackNumbers(tally_.endings));
}

}  // namespace sluice
