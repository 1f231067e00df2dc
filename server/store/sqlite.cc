#include "server/store/sqlite.h"

#include <sqlite3.h>

#include "absl/strings/str_cat.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"

namespace sluice {

int64_t Sqlite::Row::Integer(int column) const { return sqlite3_column_int64(statement_, column); }

absl::string_view Sqlite::Row::Bytes(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

absl::StatusOr<std::unique_ptr<Sqlite>> Sqlite::Open(const std::string& path, bool read_only) {
  constexpr int kBusyTimeoutMs = 2000;
  std::unique_ptr<Sqlite> self(new Sqlite(path));
  if (sqlite3_open_v2(
          path.c_str(), &self->connection_,
          (read_only ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE) | SQLITE_OPEN_NOMUTEX,
          nullptr) != SQLITE_OK) {
    return self->LastError();
  }
  sqlite3_busy_timeout(self->connection_, kBusyTimeoutMs);
  return self;
}

Sqlite::~Sqlite() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(connection_);
}

int Sqlite::changes() const { return sqlite3_changes(connection_); }

absl::Status Sqlite::Script(const std::string& sql) {
  const int result = sqlite3_exec(connection_, sql.c_str(), nullptr, nullptr, nullptr);
  return result == SQLITE_OK ? absl::OkStatus() : LastError();
}

absl::Status Sqlite::Transaction(absl::FunctionRef<absl::Status()> work) {
  int moved = 0;
  sqlite3_file_control(connection_, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  if (moved != 0) {
    return absl::DataLossError(CleanText(path_) + ": the file has been moved or deleted");
  }
  SLUICE_RETURN_IF_ERROR(Run("BEGIN IMMEDIATE"));
  absl::Status status = work();
  if (status.ok() && !(status = Run("COMMIT")).ok()) {
    // A write that failed has left no whole commit in the log. A sync that failed may have.
    const int code = sqlite3_extended_errcode(connection_);
    if (code != SQLITE_FULL && code != SQLITE_IOERR_WRITE) {
      status = absl::UnknownError(status.message());
    }
  }
  if (sqlite3_get_autocommit(connection_) == 0) status.Update(Run("ROLLBACK"));
  return status;
}

sqlite3_stmt* Sqlite::Prepare(const char* sql) {
  sqlite3_stmt*& statement = statements_[sql];
  if (statement == nullptr) {
    sqlite3_prepare_v3(connection_, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr);
  }
  return statement;
}

void Sqlite::Bind(sqlite3_stmt* statement, int index, int64_t value) {
  sqlite3_bind_int64(statement, index, value);
}

void Sqlite::Bind(sqlite3_stmt* statement, int index, absl::string_view value) {
  // A null pointer would bind NULL.
  sqlite3_bind_blob64(statement, index, value.empty() ? "" : value.data(), value.size(),
                      SQLITE_STATIC);
}

absl::Status Sqlite::Step(sqlite3_stmt* statement, absl::FunctionRef<bool(const Row&)> visit) {
  int result = SQLITE_OK;
  while ((result = sqlite3_step(statement)) == SQLITE_ROW && visit(Row(statement))) continue;
  absl::Status status =
      result == SQLITE_DONE || result == SQLITE_ROW ? absl::OkStatus() : LastError();
  sqlite3_reset(statement);
  return status;
}

absl::Status Sqlite::LastError() const {
  std::string message = absl::StrCat(CleanText(path_), ": ", sqlite3_errmsg(connection_));
  const int code = sqlite3_errcode(connection_);
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) return absl::DataLossError(message);
  if (const int cause = sqlite3_system_errno(connection_);
      cause != 0 && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN)) {
    absl::StrAppend(&message, " (", ErrnoText(cause), ")");
  }
  return absl::UnavailableError(message);
}

}  // namespace sluice
