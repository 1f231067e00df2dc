#include "server/store/postgres_transaction.h"

#include <algorithm>
#include <bit>

#include "server/base/status_macros.h"

namespace sluice {
namespace {

constexpr int64_t kCountShards = 61;
constexpr int64_t kAnothersClaim = -1;

// A column of one field of the jobs of transitions, or of new jobs.
Parameter Field(const auto& holders, auto field) {
  return Parameter::Column(
      holders, [&](const auto* holder) -> auto& { return holder->job.*field; });
}

int64_t SizeOf(const StoredJob& job) { return std::ssize(job.headers) + std::ssize(job.body); }

// Deletes the jobs that `where` picks, with their idempotency keys.
#define SLUICE_DELETE_JOBS(where)                                                            \
  "WITH gone AS (DELETE FROM sluice_jobs " where                                             \
  "  RETURNING seq, state, lane, octet_length(headers) + octet_length(body), idempotency), " \
  "keys AS (DELETE FROM sluice_idempotency WHERE key = ANY (ARRAY("                          \
  "  SELECT idempotency FROM gone WHERE idempotency <> ''))) SELECT * FROM gone"

}  // namespace

absl::StatusOr<StoreUse> PostgresTransaction::Use() {
  SLUICE_ASSIGN_OR_RETURN(use, ReadUse(database_));
  return StoreUse{use.unfinished_jobs + tally_.more_unfinished(), use.bytes + more_bytes_};
}

absl::StatusOr<std::map<std::string, FirstUse>> PostgresTransaction::FirstUses(
    const std::vector<std::string>& keys) {
  std::map<std::string, FirstUse> uses;
  if (keys.empty()) return uses;
  LockKeys(database_, LockSpace::kIdempotency, keys);
  SLUICE_ASSIGN_OR_RETURN(
      rows, database_.Query(
                "SELECT key, seq, secret, content FROM sluice_idempotency WHERE key = ANY ($1)",
                {Parameter::Column(keys)}));
  for (const Postgres::Row& row : rows) {
    uses[std::string(row.Bytes(0))] = {row.Integer(1), row.Integer(2), std::string(row.Bytes(3))};
  }
  // A commit that was cut short while it waited for a standby can be seen, and yet be lost. A
  // commit that writes waits for all that came before it.
  must_sync_ = !uses.empty();
  return uses;
}

absl::Status PostgresTransaction::Insert(std::span<NewJob* const> jobs) {
  if (jobs.empty()) return absl::OkStatus();
  SLUICE_ASSIGN_OR_RETURN(
      seqs, database_.Query("SELECT nextval('sluice_seq') FROM generate_series(1, $1)",
                            {std::ssize(jobs)}));
  std::vector<const NewJob*> repeatable;
  for (size_t i = 0; i < jobs.size(); ++i) {
    StoredJob& job = jobs[i]->job;
    job.seq = seqs[i].Integer(0);
    job.created = now_;
    job.time = now_ + jobs[i]->delay;
    if (!jobs[i]->idempotency.empty()) repeatable.push_back(jobs[i]);
    tally_.Count(job.lane, job.state, 1);
    more_bytes_ += kBytesOfARow + SizeOf(job);
    lines_.Admit(job);
  }
  database_.Send(
      "INSERT INTO sluice_jobs SELECT unnest($1), unnest($2), 0, $3, unnest($4), unnest($5), 0, 0, "
      "0, 1, "
      "unnest($6), unnest($7), unnest($8), unnest($9), unnest($10), unnest($11), '', unnest($12), "
      "unnest($13)",
      {Field(jobs, &StoredJob::seq), Field(jobs, &StoredJob::secret), now_,
       Field(jobs, &StoredJob::time),
       Parameter::Column(jobs, [](const NewJob* fresh) { return SizeOf(fresh->job); }),
       Field(jobs, &StoredJob::priority), Field(jobs, &StoredJob::lane),
       Field(jobs, &StoredJob::category), Field(jobs, &StoredJob::caller),
       Field(jobs, &StoredJob::key), Parameter::Column(jobs, &NewJob::idempotency),
       Field(jobs, &StoredJob::headers), Field(jobs, &StoredJob::body)});
  if (repeatable.empty()) return absl::OkStatus();
  database_.Send(
      "INSERT INTO sluice_idempotency SELECT * FROM unnest($1, $2, $3, $4)",
      {Parameter::Column(repeatable, &NewJob::idempotency), Field(repeatable, &StoredJob::seq),
       Field(repeatable, &StoredJob::secret), Parameter::Column(repeatable, &NewJob::content)});
  return absl::OkStatus();
}

absl::Status PostgresTransaction::Apply(std::span<Transition* const> transitions) {
  std::vector<Transition*> updates;
  std::map<int64_t, Transition*> deletions;
  for (Transition* transition : transitions) {
    transition->applied = false;
    if (transition->deletes) {
      deletions.emplace(transition->job.seq, transition);
    } else {
      updates.push_back(transition);
    }
  }
  // Rows are locked in order of seq, so that two replicas do not wait for each other.
  std::stable_sort(updates.begin(), updates.end(), [](const Transition* a, const Transition* b) {
    return a->job.seq < b->job.seq;
  });
  if (!updates.empty()) SLUICE_RETURN_IF_ERROR(Update(updates));
  if (!deletions.empty()) {
    SLUICE_ASSIGN_OR_RETURN(
        gone, Delete(SLUICE_DELETE_JOBS(
                         "USING unnest($1, $2) job (s, f) WHERE seq BETWEEN s AND s AND fence = f"),
                     {Parameter::Column(deletions, [](const auto& entry) { return entry.first; }),
                      Parameter::Column(
                          deletions, [](const auto& entry) { return entry.second->job.fence; })}));
    for (const Postgres::Row& row : gone) deletions[row.Integer(0)]->applied = true;
  }
  for (const Transition* transition : transitions) {
    tally_.Note(*transition);
    lines_.Follow(*transition);
  }
  return absl::OkStatus();
}

// With BETWEEN in place of =, the only plan is to look each job up.
absl::Status PostgresTransaction::Update(const std::vector<Transition*>& transitions) {
  SLUICE_ASSIGN_OR_RETURN(
      rows,
      database_.Query(
          "UPDATE sluice_jobs was SET fence = was.fence + 1, state = job.state, lane = job.lane, "
          "  attempts = job.attempts, crashes = job.crashes, breakdowns = job.breakdowns, "
          "  time = job.time, failures = job.failures, "
          "  headers = CASE job.state WHEN 3 THEN job.headers ELSE was.headers END, "
          "  body = CASE job.state WHEN 3 THEN job.body ELSE was.body END "
          "FROM (SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), "
          "unnest($7), "
          "  unnest($8), unnest($9), unnest($10), unnest($11), generate_series(0, cardinality($1) "
          "- 1)) "
          "  job (seq, fence, state, lane, attempts, crashes, breakdowns, time, failures, headers, "
          "body, i) "
          "WHERE was.seq BETWEEN job.seq AND job.seq AND was.fence = job.fence RETURNING i, "
          "payload_size",
          {Field(transitions, &StoredJob::seq), Field(transitions, &StoredJob::fence),
           Field(transitions, &StoredJob::state), Field(transitions, &StoredJob::lane),
           Field(transitions, &StoredJob::attempts), Field(transitions, &StoredJob::crashes),
           Field(transitions, &StoredJob::breakdowns), Field(transitions, &StoredJob::time),
           Field(transitions, &StoredJob::failures), Field(transitions, &StoredJob::headers),
           Field(transitions, &StoredJob::body)}));
  for (const Postgres::Row& row : rows) {
    Transition& transition = *transitions[row.Integer(0)];
    transition.applied = true;
    if (transition.job.state == v1::JOB_STATE_SUCCEEDED) {
      more_bytes_ += SizeOf(transition.job) - row.Integer(1);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Postgres::Rows> PostgresTransaction::Delete(
    const char* sql, const std::vector<Parameter>& parameters) {
  SLUICE_ASSIGN_OR_RETURN(gone, database_.Query(sql, parameters));
  for (const Postgres::Row& row : gone) more_bytes_ -= kBytesOfARow + row.Integer(3);
  return std::move(gone);
}

// A replica with no lease takes nothing, since the others would take it away at once.
absl::StatusOr<std::optional<WallTime>> PostgresTransaction::Take(const Claim& claim,
                                                                  std::vector<StoredJob>& jobs) {
  SLUICE_ASSIGN_OR_RETURN(
      rows, database_.Query("WITH locked AS ("
                            "  SELECT found.* FROM generate_series($2, $2 + 2) turn, LATERAL ("
                            "    SELECT ctid AS place, seq FROM sluice_queue WHERE line = $1 AND "
                            "priority = turn % 3 AND due <= $3"
                            "    ORDER BY due, seq LIMIT $4 FOR UPDATE SKIP LOCKED) found"
                            "  WHERE EXISTS (SELECT FROM sluice_replicas WHERE id = $6) LIMIT $4), "
                            "taken AS MATERIALIZED (SELECT * FROM ("
                            "  SELECT " SLUICE_JOB_COLUMNS ", headers, body, place, "
                            "    sum(octet_length(body)) OVER (ROWS UNBOUNDED PRECEDING) AS bytes"
                            "  FROM locked, " SLUICE_LOOK_UP_JOB(
                                "locked.seq") ") sized WHERE bytes - octet_length(body) < $5), "
                                              "gone AS (DELETE FROM sluice_queue WHERE ctid = ANY "
                                              "(ARRAY(SELECT place FROM taken))) "
                                              "SELECT " SLUICE_JOB_COLUMNS
                                              ", headers, body FROM taken jobs",
                            {claim.line, static_cast<int64_t>(claim.first), now_,
                             static_cast<int64_t>(claim.most_jobs),
                             static_cast<int64_t>(claim.most_bytes), claims_.replica}));
  size_t bytes = 0;
  if (!rows.empty()) {
    const int64_t id = ++claims_.last_id;
    for (const Postgres::Row& row : rows) {
      StoredJob& job = jobs.emplace_back(JobOf(row, /*with_body=*/true));
      job.claim = id;
      bytes += job.body.size();
    }
    new_claims_[id] = std::ssize(rows);
    database_.Send("INSERT INTO sluice_claims VALUES ($1, $2, $3)",
                   {claims_.replica, id, PackClaim(std::span(jobs).last(rows.size()))});
  }
  if (rows.size() == claim.most_jobs || bytes >= claim.most_bytes) return now_;
  // Those that are due already are being claimed by other replicas.
  SLUICE_ASSIGN_OR_RETURN(
      next, database_.Integer(
                "SELECT min(due) FROM generate_series(0::bigint, 2) turn, LATERAL ("
                "  SELECT due FROM sluice_queue WHERE line = $1 AND priority = turn AND due > $2"
                "  ORDER BY due LIMIT 1) first",
                {claim.line, now_}));
  return next == 0 ? std::nullopt : std::optional(WallTime(Duration(next)));
}

absl::StatusOr<std::vector<Abandoned>> PostgresTransaction::TakeAbandoned() {
  SLUICE_ASSIGN_OR_RETURN(
      claims,
      database_.Query(
          "DELETE FROM sluice_claims WHERE ctid = ANY (ARRAY("
          "  SELECT ctid FROM sluice_claims WHERE CASE WHEN replica = $1 THEN id <> ALL ($2)"
          "    ELSE replica NOT IN (SELECT id FROM sluice_replicas) END FOR UPDATE SKIP LOCKED)) "
          "RETURNING jobs, replica",
          {claims_.replica,
           Parameter::Column(claims_.open, [](const auto& claim) { return claim.first; })}));
  std::vector<Abandoned> abandoned;
  for (const Postgres::Row& claim : claims) {
    SLUICE_ASSIGN_OR_RETURN(jobs, JobsOfClaims(database_, {&claim, 1}));
    for (StoredJob& job : jobs) {
      job.claim = kAnothersClaim;
      abandoned.push_back({std::move(job), claim.Integer(1) != claims_.replica});
    }
    SLUICE_RETURN_IF_ERROR(lines_.FreeKeysOf(claim.Bytes(0)));
  }
  return abandoned;
}

absl::StatusOr<std::optional<WallTime>> PostgresTransaction::Purge(WallTime time) {
  // A row lists the jobs of one commit. The row that passes the limit is the last.
  SLUICE_ASSIGN_OR_RETURN(
      endings,
      database_.Query(
          "DELETE FROM sluice_endings WHERE ctid = ANY (ARRAY(SELECT ctid FROM ("
          "  SELECT ctid, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS before FROM ("
          "    SELECT ctid, octet_length(jobs) / 8 AS size FROM sluice_endings WHERE time <= $1"
          "    ORDER BY time LIMIT 200 FOR UPDATE SKIP LOCKED) oldest) sized WHERE before < $2)) "
          "RETURNING jobs",
          {time, int64_t{kMostPurgedAtOnce}}));
  if (endings.empty()) return std::nullopt;  // A shared store is asked again in any case.
  std::vector<int64_t> seqs;
  for (const Postgres::Row& row : endings) UnpackNumbers(row.Bytes(0), seqs);
  // A job may have been retried or deleted since.
  SLUICE_ASSIGN_OR_RETURN(
      gone, Delete(SLUICE_DELETE_JOBS("WHERE seq = ANY ($1) AND state IN (3, 5) AND time <= $2"),
                   {Parameter::Column(seqs), time}));
  for (const Postgres::Row& row : gone) {
    tally_.Count(std::string(row.Bytes(2)), static_cast<v1::JobState>(row.Integer(1)), -1);
  }
  return time;
}

// It hops through the index, from the first job of one line and priority to that of the next.
absl::StatusOr<JobStore::Lines> PostgresTransaction::AllLines() {
  SLUICE_ASSIGN_OR_RETURN(
      rows, database_.Query("WITH RECURSIVE firsts AS ("
                            "  (SELECT line, priority, due FROM sluice_queue ORDER BY line, "
                            "priority, due LIMIT 1) UNION ALL"
                            "  SELECT next.* FROM firsts, LATERAL ("
                            "    SELECT line, priority, due FROM sluice_queue"
                            "    WHERE (line, priority) > (firsts.line, firsts.priority) ORDER BY "
                            "line, priority, due LIMIT 1) next) "
                            "SELECT line, min(due) FROM firsts GROUP BY line"));
  JobStore::Lines lines;
  for (const Postgres::Row& row : rows) lines[std::string(row.Bytes(0))] = row.Time(1);
  return lines;
}

void PostgresTransaction::ShowBegun(std::span<const JobMark> jobs) {
  database_.Send(
      "INSERT INTO sluice_begun VALUES ($1, $2, $3, $4, $5) ON CONFLICT (replica) DO UPDATE "
      "SET (seqs, fences, progress, lanes) = ($2, $3, $4, $5)",
      {claims_.replica, Parameter::Column(jobs, &JobMark::seq),
       Parameter::Column(jobs, &JobMark::fence),
       Parameter::Column(jobs,
                         [](const JobMark& job) { return std::bit_cast<int32_t>(job.progress); }),
       Parameter::Column(jobs, &JobMark::lane)});
}

absl::StatusOr<std::vector<JobMark>> PostgresTransaction::Marks(std::span<const int64_t> seqs) {
  std::vector<JobMark> marks;
  if (seqs.empty()) return marks;
  SLUICE_ASSIGN_OR_RETURN(rows,
                          database_.Query("SELECT seq, fence FROM sluice_jobs WHERE seq = ANY ($1)",
                                          {Parameter::Column(seqs)}));
  SLUICE_ASSIGN_OR_RETURN(begun, ProgressOfBegun(database_, seqs.front(), seqs.back()));
  for (const Postgres::Row& row : rows) {
    JobMark& mark = marks.emplace_back(JobMark{row.Integer(0), row.Integer(1)});
    if (const auto found = begun.find({mark.seq, mark.fence}); found != begun.end()) {
      mark.begun = true;
      mark.progress = found->second;
    }
  }
  return marks;
}

absl::Status PostgresTransaction::Finish() {
  SLUICE_RETURN_IF_ERROR(lines_.Settle().status());
  std::vector<int64_t> closed;
  for (const auto& [id, left] : tally_.left_claims) {
    const auto claim = claims_.open.find(id);
    if (claim != claims_.open.end() && claim->second <= left) closed.push_back(id);
  }
  if (!closed.empty()) {
    // One that is locked is being taken over.
    database_.Send(
        "DELETE FROM sluice_claims WHERE ctid = ANY (ARRAY(SELECT ctid FROM sluice_claims "
        "WHERE replica = $1 AND id = ANY ($2) FOR UPDATE SKIP LOCKED))",
        {claims_.replica, Parameter::Column(closed)});
  }
  if (!tally_.endings.empty()) {
    database_.Send("INSERT INTO sluice_endings VALUES ($1, $2)",
                   {now_, PackNumbers(tally_.endings)});
  }

  struct Count {
    int64_t state;
    std::string lane;
    int64_t change;
  };
  std::vector<Count> counts;
  if (more_bytes_ != 0 || must_sync_) counts.push_back({kBytesOfJobs, "", more_bytes_});
  for (const auto& [lane, changes] : tally_.counts) {
    for (int state = 0; state < std::ssize(changes); ++state) {
      if (changes[state] != 0) counts.push_back({state, lane, changes[state]});
    }
  }
  if (counts.empty()) return absl::OkStatus();
  database_.Send(
      "INSERT INTO sluice_counts SELECT unnest($1), unnest($2), $3, unnest($4) "
      "ON CONFLICT (state, lane, shard) DO UPDATE SET total = sluice_counts.total + excluded.total",
      {Parameter::Column(counts, &Count::state), Parameter::Column(counts, &Count::lane),
       claims_.replica % kCountShards, Parameter::Column(counts, &Count::change)});
  return absl::OkStatus();
}

int64_t PostgresTransaction::OnCommit() {
  for (const auto& [id, left] : tally_.left_claims) {
    if ((claims_.open[id] -= left) <= 0) claims_.open.erase(id);
  }
  int64_t claimed = 0;
  for (const auto& [id, jobs] : new_claims_) claimed += claims_.open[id] = jobs;
  return claimed;
}

}  // namespace sluice
