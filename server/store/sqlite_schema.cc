#include "server/store/sqlite_schema.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"

namespace sluice {
namespace {

constexpr int64_t kApplicationId = 0x736c6365;  // "slce"

// The format version is how many of these have been applied. Never change one that has been
// released: add another.
constexpr std::array kMigrations = {
    R"(CREATE TABLE settings (id INTEGER PRIMARY KEY CHECK (id = 1), message BLOB NOT NULL);
       CREATE TABLE changes (version INTEGER PRIMARY KEY, message BLOB NOT NULL);)",
    // A job that is not final is in `queue`, or in a row of `claims`, or behind another in `keyed`.
    // `claims` and `endings` pack the jobs of one commit into a row, which spares each job two
    // index entries. The columns that can be large come last, so that the others are quick to read.
    R"(CREATE TABLE jobs (seq INTEGER PRIMARY KEY, secret, fence, state, lane, category, caller,
                          key, priority, attempts, crashes, breakdowns, created, time, idempotency,
                          failures, headers, body);
       CREATE INDEX dead_letters ON jobs (seq) WHERE state = 4;
       CREATE TABLE queue (line, priority, due, seq, PRIMARY KEY (line, priority, due, seq))
         WITHOUT ROWID;
       CREATE TABLE claims (id INTEGER PRIMARY KEY, open, jobs);
       CREATE TABLE keyed (seq INTEGER PRIMARY KEY, key, place);
       CREATE INDEX key_order ON keyed (key, place);
       CREATE TABLE idempotency (key PRIMARY KEY, seq, secret, content) WITHOUT ROWID;
       CREATE TABLE endings (id INTEGER PRIMARY KEY, time, jobs);
       CREATE TABLE clock (id INTEGER PRIMARY KEY, time);
       CREATE TABLE counts (lane, state, jobs, PRIMARY KEY (lane, state)) WITHOUT ROWID;)",
};

}  // namespace

absl::Status BringToCurrentFormat(Sqlite& database) {
  SLUICE_ASSIGN_OR_RETURN(application, database.Integer("PRAGMA application_id"));
  SLUICE_ASSIGN_OR_RETURN(format, database.Integer("PRAGMA user_version"));
  SLUICE_ASSIGN_OR_RETURN(tables, database.Integer("SELECT count(*) FROM sqlite_schema"));
  const std::string file = CleanText(database.path());
  if (application != kApplicationId && (tables > 0 || format != 0)) {
    return absl::FailedPreconditionError(file + " is another program's database");
  }
  if (format > std::ssize(kMigrations) || format < 0) {
    return absl::FailedPreconditionError(
        absl::StrCat(file, " has format ", format, ", from a newer sluice; this one reads up to ",
                     kMigrations.size()));
  }
  SLUICE_RETURN_IF_ERROR(database.Script(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;"
      "PRAGMA cache_size = -32768; PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 4096; "
      "PRAGMA journal_size_limit = 67108864"));
  if (format == std::ssize(kMigrations)) return absl::OkStatus();
  std::string script;
  for (size_t i = format; i < kMigrations.size(); ++i) script += kMigrations[i];
  absl::StrAppend(&script, "PRAGMA application_id = ", kApplicationId,
                  "; PRAGMA user_version = ", kMigrations.size());
  return database.Transaction([&] { return database.Script(script); });
}

}  // namespace sluice
