#include "server/store/postgres_schema.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "server/base/status_macros.h"

namespace sluice {
namespace {

// The format version is how many of these have been applied. Never change one that has been
// released: add another. Times are nanoseconds since 1970.
constexpr std::array kFormatSteps = {
    // The tables of jobs follow SQLite's, in sqlite_schema.cc. So the rows that come and go with
    // each job are the narrow ones of `queue`. `counts` has rows for each of several shards, so
    // that
    // replicas seldom wait for one another's commits. `begun` is rewritten within a second.
    R"(DO $$ BEGIN
       CREATE TABLE sluice_format (version integer NOT NULL);
       INSERT INTO sluice_format VALUES (0);
       CREATE SEQUENCE sluice_seq;
       CREATE TABLE sluice_jobs (
         seq bigint PRIMARY KEY, secret bigint, fence bigint, created bigint, time bigint,
         payload_size integer, attempts smallint, crashes smallint, breakdowns smallint,
         state smallint, priority smallint, lane bytea, category bytea, caller bytea, key bytea,
         idempotency bytea, failures bytea, headers bytea, body bytea);
       CREATE INDEX sluice_dead_letters ON sluice_jobs (seq) WHERE state = 4;
       CREATE TABLE sluice_queue (line bytea, priority bigint, due bigint, seq bigint,
                                  PRIMARY KEY (line, priority, due, seq))
         WITH (vacuum_truncate = false);
       CREATE TABLE sluice_claims (replica bigint, id bigint, jobs bytea, PRIMARY KEY (replica, id))
         WITH (vacuum_truncate = false);
       ALTER TABLE sluice_claims ALTER jobs SET STORAGE EXTERNAL;
       CREATE TABLE sluice_keyed (seq bigint PRIMARY KEY, key bytea, place bigint, holds boolean,
                                  fence bigint);
       CREATE INDEX sluice_key_order ON sluice_keyed (key, place);
       CREATE TABLE sluice_idempotency (key bytea PRIMARY KEY, seq bigint, secret bigint,
                                        content bytea);
       CREATE TABLE sluice_endings (time bigint, jobs bytea);
       CREATE INDEX sluice_endings_by_time ON sluice_endings (time);
       CREATE TABLE sluice_counts (state bigint, lane bytea, shard bigint, total bigint,
                                   PRIMARY KEY (state, lane, shard)) WITH (fillfactor = 20);
       CREATE UNLOGGED TABLE sluice_begun (replica bigint PRIMARY KEY, seqs bigint[],
                                           fences bigint[], progress bigint[], lanes bytea[]);
       CREATE TABLE sluice_replicas (id bigint PRIMARY KEY, group_start bigint, seen bigint,
                                     lease bigint, file bytea, status bytea);
       CREATE TABLE sluice_settings (version bigint NOT NULL, message bytea NOT NULL);
       INSERT INTO sluice_settings VALUES (0, '');
       CREATE TABLE sluice_changes (version bigint PRIMARY KEY, message bytea NOT NULL);
       CREATE TABLE sluice_schedules (name bytea PRIMARY KEY, due bigint, fired bigint,
                                      runner bigint);
       CREATE TABLE sluice_imports (source bytea PRIMARY KEY);
       END $$)",
};

absl::StatusOr<int64_t> ReadFormat(Postgres& database) {
  SLUICE_ASSIGN_OR_RETURN(exists,
                          database.Integer("SELECT 1 FROM pg_tables WHERE tablename = "
                                           "'sluice_format' AND schemaname = current_schema()"));
  if (exists == 0) return 0;
  SLUICE_ASSIGN_OR_RETURN(format, database.Integer("SELECT version FROM sluice_format"));
  if (format >= 0 && format <= std::ssize(kFormatSteps)) return format;
  return absl::FailedPreconditionError(absl::StrCat("PostgreSQL: the tables have format ", format,
                                                    ", from a newer sluice; this one reads up to ",
                                                    kFormatSteps.size()));
}

}  // namespace

absl::Status BringToCurrentFormat(Postgres& database) {
  SLUICE_ASSIGN_OR_RETURN(found, ReadFormat(database));
  if (found == std::ssize(kFormatSteps)) return absl::OkStatus();
  return database.Transaction([&] {
    database.Send("SELECT pg_advisory_xact_lock($1::integer, 0)",
                  {static_cast<int64_t>(LockSpace::kFormat)});
    SLUICE_ASSIGN_OR_RETURN(format, ReadFormat(database));
    for (size_t i = format; i < kFormatSteps.size(); ++i) database.Send(kFormatSteps[i]);
    database.Send("UPDATE sluice_format SET version = $1", {std::ssize(kFormatSteps)});
    return absl::OkStatus();
  });
}

}  // namespace sluice
