#include "server/store/migrate.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/store/data_directory.h"
#include "server/store/postgres_rows.h"
#include "server/store/sqlite_settings.h"

namespace sluice {
namespace {

constexpr size_t kBytesAtOnce = size_t{8} << 20;
constexpr Duration kPatience = std::chrono::minutes(10);

struct Table {
  absl::string_view kinds;  // Of the columns: `n` for a number and `b` for bytes.
  const char* read;
  const char* write;
};

// Claims go to replica 0, which never lives, so their jobs are recovered as after any crash.
constexpr auto kTables = std::to_array<Table>({
    {"nnnnnnnnnnnbbbbbbbb",
     "SELECT seq, secret, fence, created, time, length(headers) + length(body), attempts, crashes, "
     "breakdowns, state, priority, lane, category, caller, key, idempotency, failures, headers, "
     "body FROM jobs",
     "INSERT INTO sluice_jobs SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, "
     "$12, $13, "
     "$14, $15, $16, $17, $18, $19)"},
    {"bnnn", "SELECT line, priority, due, seq FROM queue",
     "INSERT INTO sluice_queue SELECT * FROM unnest($1, $2, $3, $4)"},
    {"nb", "SELECT id, jobs FROM claims",
     "INSERT INTO sluice_claims SELECT 0, * FROM unnest($1, $2)"},
    {"nbnn", "SELECT seq, key, place, place = min(place) OVER (PARTITION BY key) FROM keyed",
     "INSERT INTO sluice_keyed SELECT unnest($1), unnest($2), unnest($3), unnest($4) = 1"},
    {"bnnb", "SELECT key, seq, secret, content FROM idempotency",
     "INSERT INTO sluice_idempotency SELECT * FROM unnest($1, $2, $3, $4)"},
    {"nb", "SELECT time, jobs FROM endings",
     "INSERT INTO sluice_endings SELECT * FROM unnest($1, $2)"},
    {"nbn", "SELECT state, lane, jobs FROM counts",
     "INSERT INTO sluice_counts SELECT unnest($1), unnest($2), -1, unnest($3)"},
    {"nb", "SELECT version, message FROM changes",
     "INSERT INTO sluice_changes SELECT * FROM unnest($1, $2)"},
});

absl::Status CopyTable(const Table& table, Sqlite& source, Postgres& target) {
  std::vector<std::vector<int64_t>> numbers(table.kinds.size());
  std::vector<std::vector<std::string>> blobs(table.kinds.size());
  size_t bytes = 0;
  absl::Status status;
  const auto write = [&] {
    std::vector<Parameter> columns;
    for (size_t i = 0; i < table.kinds.size(); ++i) {
      columns.push_back(table.kinds[i] == 'n' ? Parameter::Column(std::exchange(numbers[i], {}))
                                              : Parameter::Column(std::exchange(blobs[i], {})));
    }
    bytes = 0;
    status = target.Query(table.write, columns).status();
  };
  SLUICE_RETURN_IF_ERROR(source.QueryWhile(table.read, [&](const Sqlite::Row& row) {
    for (int i = 0; i < std::ssize(table.kinds); ++i) {
      bytes += sizeof(std::string);
      if (table.kinds[i] == 'n') {
        numbers[i].push_back(row.Integer(i));
      } else {
        bytes += blobs[i].emplace_back(row.Bytes(i)).size();
      }
    }
    if (bytes >= kBytesAtOnce) write();
    return status.ok();
  }));
  if (status.ok()) write();
  return status;
}

absl::Status CopyAll(Sqlite& source, Postgres& target) {
  SLUICE_ASSIGN_OR_RETURN(
      is_used,
      target.Integer(
          "SELECT EXISTS (SELECT FROM sluice_counts) OR EXISTS (SELECT FROM sluice_changes)"));
  if (is_used != 0) {
    return absl::FailedPreconditionError(
        "the database has jobs or live changes of its own; migrate to a new "
        "database or schema");
  }
  for (const Table& table : kTables) SLUICE_RETURN_IF_ERROR(CopyTable(table, source, target));
  target.Send(
      "INSERT INTO sluice_counts SELECT $1, '', -1, coalesce(sum(payload_size + $2), 0) FROM "
      "sluice_jobs",
      {kBytesOfJobs, kBytesOfARow});
  target.Send(
      "SELECT setval('sluice_seq', greatest(nextval('sluice_seq'), "
      "(SELECT max(seq) FROM sluice_jobs), (SELECT max(place) FROM sluice_keyed)))");
  SLUICE_ASSIGN_OR_RETURN(saved, ReadSqliteSettings(source));
  target.Send("UPDATE sluice_settings SET version = $1, message = $2",
              {static_cast<int64_t>(saved.settings.version()), saved.settings.SerializeAsString()});
  return absl::OkStatus();
}

// It changes whenever a server starts on the store, since that saves a new version of the settings.
absl::StatusOr<std::string> Fingerprint(Sqlite& source) {
  std::string text;
  SLUICE_RETURN_IF_ERROR(
      source.Query("SELECT message FROM settings UNION ALL SELECT time FROM clock UNION ALL "
                   "SELECT secret FROM jobs WHERE seq = (SELECT max(seq) FROM jobs)",
                   [&](auto& row) { absl::StrAppend(&text, row.Bytes(0)); }));
  return DigestOf({text});
}

absl::Status CopyOnce(Sqlite& source, const std::string& url) {
  const std::atomic<TimePoint> no_deadline = kNever;
  SLUICE_ASSIGN_OR_RETURN(fingerprint, Fingerprint(source));
  SLUICE_ASSIGN_OR_RETURN(connection, Postgres::Open(url, kPatience, no_deadline));
  Postgres& target = *connection;
  SLUICE_RETURN_IF_ERROR(BringToCurrentFormat(target));
  return target.Transaction([&] {
    target.Send(
        "SELECT set_config('statement_timeout', '0', true), "
        "set_config('synchronous_commit', 'on', true)");
    target.Send("LOCK sluice_imports, sluice_jobs, sluice_settings IN EXCLUSIVE MODE");
    SLUICE_ASSIGN_OR_RETURN(
        is_new,
        target.Integer("INSERT INTO sluice_imports VALUES ($1) ON CONFLICT DO NOTHING RETURNING 1",
                       {fingerprint}));
    return is_new != 0 ? CopyAll(source, target) : absl::OkStatus();
  });
}

}  // namespace

absl::StatusOr<std::string> Migrate(const std::filesystem::path& data_dir, const std::string& url) {
  const std::string file = DataDirectory::DatabaseIn(data_dir);
  const std::string moved = file + ".migrated";
  if (std::error_code ignored; !std::filesystem::exists(file, ignored)) {
    if (std::filesystem::exists(moved, ignored))
      return CleanText(file) + " has been migrated already";
    return absl::NotFoundError(CleanText(file) +
                               " does not exist; give its directory with --data-dir");
  }
  SLUICE_ASSIGN_OR_RETURN(
      directory, DataDirectory::Open(data_dir, "stop the server, and run this as its user"));
  return directory->Use([&](Sqlite& source) -> absl::StatusOr<std::string> {
    SLUICE_ASSIGN_OR_RETURN(jobs, source.Integer("SELECT count(*) FROM jobs"));
    SLUICE_RETURN_IF_ERROR(CopyOnce(source, url));
    SLUICE_RETURN_IF_ERROR(source.Script("PRAGMA journal_mode = DELETE"));  // Leaves one file.
    if (rename(file.c_str(), moved.c_str()) != 0) {
      return absl::FailedPreconditionError(absl::StrCat(
          "the store is copied, but ", CleanText(file), " cannot be renamed: ", ErrnoText(errno)));
    }
    SyncDirectory(data_dir);
    return absl::StrCat("moved ", Counted(jobs, "job", "jobs"),
                        " and the live settings; the old file is now ", CleanText(moved));
  });
}

}  // namespace sluice
