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
  SLUICE_RETURN_IF_ERROR(database.Script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL"));
  if (format == std::ssize(kMigrations)) return absl::OkStatus();
  std::string script;
  for (size_t i = format; i < kMigrations.size(); ++i) script += kMigrations[i];
  absl::StrAppend(&script, "PRAGMA application_id = ", kApplicationId,
                  "; PRAGMA user_version = ", kMigrations.size());
  return database.Transaction([&] { return database.Script(script); });
}

}  // namespace sluice
