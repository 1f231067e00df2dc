#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/base/units.h"

struct sqlite3;
struct sqlite3_stmt;

namespace sluice {

// One connection to a database, for one thread at a time. Each error names the file and the cause.
class Sqlite {
 public:
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    int64_t Integer(int column) const;
    WallTime Time(int column) const { return WallTime(Duration(Integer(column))); }
    // Valid until the next row.
    absl::string_view Bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  static absl::StatusOr<std::unique_ptr<Sqlite>> Open(const std::string& path,
                                                      bool read_only = false);
  ~Sqlite();

  const std::string& path() const { return path_; }
  // How many rows the last statement that writes has changed.
  int changes() const;

  // Runs statements that have no parameters.
  absl::Status Script(const std::string& sql);
  // Runs one statement, and calls `visit` with each row until that returns false. `sql` is a
  // literal: it is prepared once. Strings are bound as blobs.
  absl::Status QueryWhile(const char* sql, absl::FunctionRef<bool(const Row&)> visit,
                          const auto&... parameters) {
    sqlite3_stmt* statement = Prepare(sql);
    if (statement == nullptr) return LastError();
    [[maybe_unused]] int index = 0;
    (Bind(statement, ++index, parameters), ...);
    return Step(statement, visit);
  }
  absl::Status Query(const char* sql, auto visit, const auto&... parameters) {
    return QueryWhile(
        sql, [&](const Row& row) { return visit(row), true; }, parameters...);
  }
  absl::Status Run(const char* sql, const auto&... parameters) {
    return Query(
        sql, [](const Row&) {}, parameters...);
  }
  // The first column of the last row, or 0 if there is none.
  absl::StatusOr<int64_t> Integer(const char* sql, const auto&... parameters) {
    int64_t value = 0;
    absl::Status status = Query(
        sql, [&](const Row& row) { value = row.Integer(0); }, parameters...);
    if (!status.ok()) return status;
    return value;
  }

  // Commits if `work` succeeds, and otherwise rolls back. UNKNOWN if the commit failed and may yet
  // be found after a crash.
  absl::Status Transaction(absl::FunctionRef<absl::Status()> work);

 private:
  explicit Sqlite(std::string path) : path_(std::move(path)) {}

  sqlite3_stmt* Prepare(const char* sql);
  static void Bind(sqlite3_stmt* statement, int index, int64_t value);
  static void Bind(sqlite3_stmt* statement, int index, absl::string_view value);
  static void Bind(sqlite3_stmt* statement, int index, WallTime value) {
    Bind(statement, index, value.time_since_epoch().count());
  }
  absl::Status Step(sqlite3_stmt* statement, absl::FunctionRef<bool(const Row&)> visit);
  absl::Status LastError() const;

  const std::string path_;
  sqlite3* connection_ = nullptr;
  absl::flat_hash_map<const void*, sqlite3_stmt*> statements_;
};

}  // namespace sluice
