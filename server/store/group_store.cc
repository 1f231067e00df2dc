#include "server/store/group_store.h"

#include "server/base/status_macros.h"
#include "server/store/postgres_schema.h"

namespace sluice {
namespace {

#define SLUICE_LEASE_IS_OVER "greatest(seen, $1) + lease < " SLUICE_DATABASE_TIME

// A replica that joins takes this over from those that are there.
#define SLUICE_GROUP_START \
  "(SELECT min(group_start) FROM sluice_replicas WHERE seen + lease > " SLUICE_DATABASE_TIME ")"

bool ParseColumn(const Postgres::Row& row, int column, google::protobuf::Message& message) {
  return message.ParseFromArray(row.Bytes(column).data(),
                                static_cast<int>(row.Bytes(column).size()));
}

// From the columns status and seen.
std::vector<v1::Replica> ReplicasOf(const Postgres::Rows& rows) {
  std::vector<v1::Replica> replicas;
  for (const Postgres::Row& row : rows) {
    ParseColumn(row, 0, replicas.emplace_back());
    ToProto(row.Time(1), replicas.back().mutable_seen_time());
  }
  std::sort(replicas.begin(), replicas.end(), [](const auto& a, const auto& b) {
    return WallTimeOf(a.start_time()) < WallTimeOf(b.start_time());
  });
  return replicas;
}

}  // namespace

GroupStore::~GroupStore() {
  Query(
      "WITH begun AS (DELETE FROM sluice_begun WHERE replica = $1) "
      "DELETE FROM sluice_replicas WHERE id = $1",
      {replica()})
      .IgnoreError();
}

absl::StatusOr<Postgres::Rows> GroupStore::Query(const char* sql,
                                                 const std::vector<Parameter>& parameters) {
  return database_.Use(PostgresDatabase::kGroup,
                       [&](Postgres& database) { return database.Query(sql, parameters); });
}

absl::Status GroupStore::Renew(const v1::Replica& status) {
  return database_.Use(PostgresDatabase::kGroup, [&](Postgres& database) {
    SLUICE_RETURN_IF_ERROR(database_.SetClock(database));
    database.Send("INSERT INTO sluice_replicas VALUES ($1, least($2, " SLUICE_GROUP_START
                  "), " SLUICE_DATABASE_TIME
                  ", $3, $4, $5) "
                  "ON CONFLICT (id) DO UPDATE SET (seen, file, status) = (excluded.seen, $4, $5)",
                  {replica(), start_, lease(), status.file(), status.SerializeAsString()});
    SLUICE_ASSIGN_OR_RETURN(size, database.Integer("SELECT count(*) FROM sluice_replicas"));
    size_ = static_cast<int>(size);
    return absl::OkStatus();
  });
}

absl::StatusOr<std::vector<v1::Replica>> GroupStore::Expel(WallTime since) {
  return database_.Use(
      PostgresDatabase::kGroup,
      [&](Postgres& database) -> absl::StatusOr<std::vector<v1::Replica>> {
        SLUICE_ASSIGN_OR_RETURN(
            silent,
            database.Query("SELECT id FROM sluice_replicas WHERE " SLUICE_LEASE_IS_OVER, {since}));
        if (silent.empty()) return std::vector<v1::Replica>();
        for (const Postgres::Row& row : silent)
          PostgresDatabase::Disconnect(database, row.Integer(0));
        SLUICE_ASSIGN_OR_RETURN(
            expelled,
            database.Query("WITH gone AS (DELETE FROM sluice_replicas WHERE id = ANY (ARRAY("
                           "  SELECT id FROM sluice_replicas WHERE " SLUICE_LEASE_IS_OVER
                           " FOR UPDATE SKIP LOCKED)) RETURNING *), "
                           "begun AS (DELETE FROM sluice_begun WHERE replica = ANY (ARRAY(SELECT "
                           "id FROM gone))) "
                           "SELECT status, seen FROM gone",
                           {since}));
        return ReplicasOf(expelled);
      });
}

absl::StatusOr<std::vector<v1::Replica>> GroupStore::Replicas() {
  SLUICE_ASSIGN_OR_RETURN(rows, database_.Use(PostgresDatabase::kReading, [](Postgres& database) {
    return database.Query("SELECT status, seen FROM sluice_replicas");
  }));
  return ReplicasOf(rows);
}

absl::StatusOr<std::set<std::string>> GroupStore::Files() {
  SLUICE_ASSIGN_OR_RETURN(rows, Query("SELECT DISTINCT file FROM sluice_replicas"));
  std::set<std::string> files;
  for (const Postgres::Row& row : rows) files.emplace(row.Bytes(0));
  return files;
}

absl::StatusOr<std::optional<SettingsStore::Contents>> GroupStore::ReadSettings(
    std::optional<uint64_t> version, uint64_t since) {
  SLUICE_ASSIGN_OR_RETURN(
      rows,
      Query("SELECT 0::bigint AS place, message FROM sluice_settings WHERE version <> $1 UNION ALL "
            "SELECT version, message FROM sluice_changes WHERE version > $2 ORDER BY place",
            {version ? static_cast<int64_t>(*version) : -1, static_cast<int64_t>(since)}));
  if (rows.empty() || rows.front().Integer(0) != 0) return std::nullopt;
  SettingsStore::Contents contents;
  bool whole = ParseColumn(rows.front(), 1, contents.settings);
  for (const Postgres::Row& row : std::span(rows).subspan(1)) {
    whole &= ParseColumn(row, 1, contents.history.emplace_back());
  }
  if (!whole) return absl::DataLossError("PostgreSQL: the saved settings are damaged");
  return contents;
}

absl::Status GroupStore::WriteSettings(uint64_t old_version,
                                       const store::v1::LiveSettings& settings,
                                       std::span<const v1::Change> changes) {
  SLUICE_ASSIGN_OR_RETURN(
      written,
      Query(
          "WITH won AS (UPDATE sluice_settings SET version = $2, message = $3 WHERE version = $1 "
          "RETURNING 1), "
          "added AS (INSERT INTO sluice_changes SELECT unnest($4), unnest($5) FROM won), "
          "oldest AS (DELETE FROM sluice_changes USING won WHERE version <= $2 - $6) SELECT FROM "
          "won",
          {static_cast<int64_t>(old_version), static_cast<int64_t>(settings.version()),
           settings.SerializeAsString(),
           Parameter::Column(
               changes, [](const auto& change) { return static_cast<int64_t>(change.version()); }),
           Parameter::Column(changes,
                             [](const auto& change) { return change.SerializeAsString(); }),
           int64_t{kMostChangesKept}}));
  return written.empty() ? absl::AbortedError("other replicas are changing the settings; try again")
                         : absl::OkStatus();
}

absl::Status GroupStore::AddSchedule(const std::string& name, WallTime first, WallTime latest) {
  return Query(
             "INSERT INTO sluice_schedules AS known VALUES ($1, $2, 0, 0) ON CONFLICT (name) DO "
             "UPDATE "
             "SET due = CASE WHEN known.due = $4 AND known.fired < least($5, " SLUICE_GROUP_START
             ") "
             "THEN $2 ELSE least(known.due, $3) END",
             {name, first, latest, WallTime::max(), start_})
      .status();
}

#define SLUICE_LIVE_RUNNER "coalesce((SELECT id FROM sluice_replicas WHERE id = runner), 0)"

absl::StatusOr<std::map<std::string, GroupStore::Tick>> GroupStore::Ticks() {
  SLUICE_ASSIGN_OR_RETURN(rows,
                          Query("SELECT name, due, " SLUICE_LIVE_RUNNER " FROM sluice_schedules"));
  std::map<std::string, Tick> ticks;
  for (const Postgres::Row& row : rows)
    ticks[std::string(row.Bytes(0))] = {row.Time(1), row.Integer(2)};
  return ticks;
}

absl::StatusOr<bool> GroupStore::MoveTick(const std::string& name, const Tick& from,
                                          const Tick& to) {
  SLUICE_ASSIGN_OR_RETURN(
      moved, Query("UPDATE sluice_schedules SET due = $4, runner = $5, fired = $6 "
                   "WHERE name = $1 AND due = $2 AND " SLUICE_LIVE_RUNNER " = $3 RETURNING 1",
                   {name, from.due, from.runner, to.due, to.runner, Now()}));
  return !moved.empty();
}

}  // namespace sluice
