#include "server/store/postgres_lines.h"

#include "server/base/status_macros.h"

namespace sluice {

void PostgresLines::Admit(const StoredJob& job) {
  if (job.key.empty()) return Enqueue(job);
  wanting_key_.emplace_back(job.seq, keys_.emplace_back(job.order_key()));
  ++tally_.counts[job.lane][kBehindKey];
}

void PostgresLines::Follow(const Transition& transition) {
  const StoredJob& job = transition.job;
  if (!transition.applied && job.claim != 0 && !job.key.empty()) {
    stopped_.insert(stopped_.end(), {job.seq, job.fence});
    keys_.push_back(job.order_key());
  }
  if (!transition.applied || transition.deletes) return;
  if (IsFinal(transition.old_state)) return Admit(job);
  if (job.claim == 0) {
    leaving_.push_back(
        {transition.old_line, job.priority, transition.old_time, job.seq, job.fence});
  }
  if (!IsFinal(job.state)) return Enqueue(job);
  if (job.key.empty()) return;
  freeing_key_[job.seq] = job.lane;
  keys_.push_back(job.order_key());
}

absl::Status PostgresLines::FreeKeysOf(absl::string_view claim) {
  std::vector<int64_t> pairs;
  UnpackNumbers(claim, pairs);
  SLUICE_ASSIGN_OR_RETURN(
      rows,
      database_.Query(
          "SELECT -seq, fence, key FROM generate_series(1, cardinality($1), 2) i, LATERAL ("
          "  SELECT * FROM sluice_keyed WHERE seq = -$1[i] AND fence = $1[i + 1] LIMIT 1) stopped",
          {Parameter::Column(pairs)}));
  for (const Postgres::Row& row : rows) {
    stopped_.insert(stopped_.end(), {row.Integer(0), row.Integer(1)});
    keys_.emplace_back(row.Bytes(2));
  }
  return absl::OkStatus();
}

// Only the job that holds a key is ever in a line, so no claim can overtake it. Places are drawn
// under the lock, and so are in the order of the commits.
absl::Status PostgresLines::PassKeysOn() {
  if (!stopped_.empty()) {
    database_.Send(
        "DELETE FROM sluice_keyed USING generate_series(1, cardinality($1), 2) i "
        "WHERE seq BETWEEN -$1[i] AND -$1[i] AND fence = $1[i + 1]",
        {Parameter::Column(std::exchange(stopped_, {}))});
  }
  if (!freeing_key_.empty()) {
    SLUICE_ASSIGN_OR_RETURN(
        freed, database_.Query(
                   "DELETE FROM sluice_keyed WHERE seq = ANY ($1) RETURNING seq, holds",
                   {Parameter::Column(freeing_key_, [](const auto& job) { return job.first; })}));
    for (const Postgres::Row& row : freed) {
      if (row.Integer(1) == 0) --tally_.counts[freeing_key_[row.Integer(0)]][kBehindKey];
    }
  }
  database_.Send(
      "INSERT INTO sluice_keyed SELECT seq, key, nextval('sluice_seq'), false FROM unnest($1, $2) "
      "job (seq, key)",
      {Parameter::Column(wanting_key_, [](const auto& job) { return job.first; }),
       Parameter::Column(wanting_key_, [](const auto& job) { return job.second; })});
  SLUICE_ASSIGN_OR_RETURN(
      heirs,
      database_.Query(
          "WITH heirs AS (UPDATE sluice_keyed SET holds = true WHERE seq = ANY (ARRAY("
          "  SELECT seq FROM (SELECT DISTINCT unnest($1) AS wanted) keys, LATERAL ("
          "    SELECT seq, holds FROM sluice_keyed WHERE key = wanted ORDER BY place LIMIT 1) first"
          "  WHERE NOT holds)) RETURNING seq) "
          "SELECT " SLUICE_JOB_COLUMNS " FROM heirs, " SLUICE_LOOK_UP_JOB("heirs.seq"),
          {Parameter::Column(keys_)}));
  for (const Postgres::Row& row : heirs) {
    const StoredJob heir = JobOf(row);
    --tally_.counts[heir.lane][kBehindKey];
    Enqueue(heir);
  }
  keys_.clear();
  wanting_key_.clear();
  freeing_key_.clear();
  return absl::OkStatus();
}

std::vector<Parameter> PostgresLines::Columns(const std::vector<Place>& places) {
  return {Parameter::Column(places, &Place::line), Parameter::Column(places, &Place::priority),
          Parameter::Column(places, &Place::due), Parameter::Column(places, &Place::seq)};
}

// A job that holds its key and was in no line has been claimed.
absl::Status PostgresLines::Leave() {
  std::vector<Parameter> columns = Columns(leaving_);
  columns.push_back(Parameter::Column(std::exchange(leaving_, {}), &Place::fence));
  return database_
      .Query(
          "WITH gone AS (DELETE FROM sluice_queue WHERE ctid = ANY (ARRAY("
          "  SELECT found.ctid FROM unnest($1, $2, $3, $4) job (l, p, d, s), LATERAL ("
          "    SELECT ctid FROM sluice_queue WHERE (line, priority, due, seq) = (l, p, d, s) LIMIT "
          "1"
          "  ) found)) RETURNING seq) "
          "UPDATE sluice_keyed SET seq = -seq, fence = $5[array_position($4, seq)] "
          "WHERE holds AND seq = ANY (ARRAY(SELECT unnest($4) EXCEPT SELECT seq FROM gone))",
          columns)
      .status();
}

// The locks come first: while this waited for them, another replica may have passed a key to a job
// that is leaving.
absl::StatusOr<JobStore::Lines> PostgresLines::Settle() {
  if (!keys_.empty()) LockKeys(database_, LockSpace::kOrder, keys_);
  if (!leaving_.empty()) SLUICE_RETURN_IF_ERROR(Leave());
  if (!keys_.empty()) SLUICE_RETURN_IF_ERROR(PassKeysOn());
  if (!joining_.empty()) {
    database_.Send("INSERT INTO sluice_queue SELECT unnest($1), unnest($2), unnest($3), unnest($4)",
                   Columns(joining_));
  }
  JobStore::Lines joined;
  for (const Place& place : std::exchange(joining_, {})) {
    WallTime& first = joined.try_emplace(place.line, place.due).first->second;
    first = std::min(first, place.due);
  }
  return joined;
}

}  // namespace sluice
