#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "pools/task.h"
#include "server/base/units.h"

struct pg_conn;
struct pg_result;

namespace sluice {

// A value for a statement, in PostgreSQL's binary form. Numbers and times are `bigint`, and strings
// are `bytea`.
class Parameter {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Parameter(int64_t number);
  Parameter(Duration time) : Parameter(time.count()) {}
  Parameter(WallTime time) : Parameter(time.time_since_epoch()) {}
  Parameter(std::string bytes);
  // NOLINTEND(google-explicit-constructor)

  // An array, of what `field` gives for each item.
  template <typename Field = std::identity>
  static Parameter Column(const auto& items, Field field = {}) {
    using Element = decltype(std::invoke(field, *std::begin(items)));
    Parameter array(std::is_convertible_v<Element, absl::string_view>, std::size(items));
    for (const auto& item : items) array.Add(std::invoke(field, item));
    return array;
  }

 private:
  friend class Postgres;

  Parameter(bool of_bytes, size_t size);
  void Add(int64_t number);
  void Add(Priority priority) { Add(static_cast<int64_t>(priority)); }
  void Add(WallTime time) { Add(time.time_since_epoch().count()); }
  void Add(absl::string_view bytes);

  unsigned type_;
  std::string bytes_;
};

// One connection to a database, for one thread at a time. Any error closes it for good, which also
// rolls back what it had begun. No error shows the password.
class Postgres {
 public:
  class Row {
   public:
    Row(std::shared_ptr<pg_result> result, int index) : result_(std::move(result)), index_(index) {}
    // Of any integer type, or a boolean. NULL is 0.
    int64_t Integer(int column) const;
    WallTime Time(int column) const { return WallTime(Duration(Integer(column))); }
    absl::string_view Bytes(int column) const;

   private:
    std::shared_ptr<pg_result> result_;
    int index_;
  };
  using Rows = std::vector<Row>;

  // FAILED_PRECONDITION if the server refused in a way that waiting will not mend. A statement
  // fails when the server has been silent for `patience`, or at `deadline`, which may move.
  static absl::StatusOr<std::unique_ptr<Postgres>> Open(const std::string& url, Duration patience,
                                                        const std::atomic<TimePoint>& deadline);
  ~Postgres();

  // False too if the server has hung up since the last statement.
  bool IsOpen();

  // A statement that leaves with the next Query, which reports its error. `sql` is a literal: it is
  // prepared once.
  void Send(const char* sql, const std::vector<Parameter>& parameters = {});
  absl::StatusOr<Rows> Query(const char* sql, const std::vector<Parameter>& parameters = {});
  // The first column of the first row, or 0 if there is none.
  absl::StatusOr<int64_t> Integer(const char* sql, const std::vector<Parameter>& parameters = {});

  // Commits if `work` succeeds. UNKNOWN if the commit had no answer.
  absl::Status Transaction(absl::FunctionRef<absl::Status()> work);

 private:
  Postgres(pg_conn* connection, Duration patience, const std::atomic<TimePoint>& deadline)
      : connection_(connection), patience_(patience), deadline_(deadline) {}

  absl::StatusOr<std::shared_ptr<pg_result>> NextResult();
  absl::Status Fail(absl::string_view cause);

  pg_conn* connection_;
  const Duration patience_;
  const std::atomic<TimePoint>& deadline_;
  absl::flat_hash_map<const void*, std::string> statements_;
  absl::Status failure_;
  bool must_begin_ = false;
  bool was_refused_ = false;  // The failure is the server's own answer to a statement.
};

}  // namespace sluice
