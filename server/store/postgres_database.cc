#include "server/store/postgres_database.h"

#include <algorithm>

#include "absl/random/random.h"
#include "absl/strings/str_cat.h"
#include "server/base/status_macros.h"
#include "server/store/postgres_schema.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPauseAfterFailure = 250ms;
constexpr std::array kPurposeNames = {"writing", "reading", "group", "upkeep"};

// The planner's statistics on a queue are always out of date. So each statement is written to have
// one plan that uses indexes, and all other kinds of plan are turned off.
constexpr char kSetUpSession[] = R"(
  SELECT set_config(name, value, false) FROM (VALUES
    ('enable_seqscan', 'off'), ('enable_bitmapscan', 'off'), ('enable_hashjoin', 'off'),
    ('enable_mergejoin', 'off'), ('enable_memoize', 'off'), ('jit', 'off'),
    ('max_parallel_workers_per_gather', '0'), ('plan_cache_mode', 'force_generic_plan'),
    ('default_transaction_isolation', 'read committed'),
    ('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on')),
    ('statement_timeout', $1::text), ('idle_in_transaction_session_timeout', ($1 / 2)::text),
    ('application_name', left(current_setting('application_name'), 24) || encode($2, 'escape'))
  ) AS settings (name, value))";

#define SLUICE_END_SESSIONS                                                                      \
  "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = session_user AND pid " \
  "<> pg_backend_pid() AND strpos(application_name, encode($1, 'escape')) > 0"

std::string SessionMark(int64_t replica) {
  return absl::StrCat(" #", absl::Hex(replica, absl::kZeroPad16), " ");
}

// A heartbeat that meets a silent connection has time to make another before its lease ends,
// if that is some seconds long.
Duration PatienceFor(PostgresDatabase::Purpose purpose, Duration lease) {
  if (purpose == PostgresDatabase::kGroup) return std::clamp<Duration>(lease / 4, 1s, 3s);
  if (purpose == PostgresDatabase::kUpkeep) return 30s;
  return std::clamp<Duration>(lease / 3, 2s, 20s);
}

}  // namespace

PostgresDatabase::PostgresDatabase(std::string url, Duration lease)
    : url_(std::move(url)),
      lease_(lease),
      replica_(absl::Uniform<int64_t>(absl::BitGen(), 1, INT64_MAX)),
      offset_(std::chrono::system_clock::now().time_since_epoch() -
              SteadyNow().time_since_epoch()) {}

absl::StatusOr<std::unique_ptr<Postgres>> PostgresDatabase::Connect(Purpose purpose) {
  if (SteadyNow() > deadline_.load()) {
    return absl::UnavailableError("the server is shutting down");
  }
  if (MutexLock lock(mutex_); SteadyNow() < next_try_) return failure_;
  auto connection = OpenSession(purpose);
  if (connection.ok()) return connection;
  MutexLock lock(mutex_);
  next_try_ = SteadyNow() + kPauseAfterFailure;
  // Only reading or writing a job can have an outcome that is unknown.
  return failure_ = absl::IsUnknown(connection.status())
                        ? absl::UnavailableError(connection.status().message())
                        : connection.status();
}

absl::StatusOr<std::unique_ptr<Postgres>> PostgresDatabase::OpenSession(Purpose purpose) {
  const Duration patience = PatienceFor(purpose, lease_);
  SLUICE_ASSIGN_OR_RETURN(connection, Postgres::Open(url_, patience, deadline_));
  const std::string name = SessionMark(replica_) + kPurposeNames[purpose];
  // The connection before this one may have gone silent with its locks held.
  connection->Send(SLUICE_END_SESSIONS, {name});
  SLUICE_RETURN_IF_ERROR(connection->Query(kSetUpSession, {patience / 1ms, name}).status());
  SLUICE_RETURN_IF_ERROR(BringToCurrentFormat(*connection));
  SLUICE_RETURN_IF_ERROR(SetClock(*connection));
  return std::move(connection);
}

// It moves the clock no further than the reading demands, so that times seldom run backwards.
absl::Status PostgresDatabase::SetClock(Postgres& connection) {
  const Duration asked = SteadyNow().time_since_epoch();
  SLUICE_ASSIGN_OR_RETURN(time, connection.Integer("SELECT " SLUICE_DATABASE_TIME));
  const Duration answered = SteadyNow().time_since_epoch();
  offset_ = std::clamp(offset_.load(), Duration(time) - answered, Duration(time) - asked);
  return absl::OkStatus();
}

void PostgresDatabase::Disconnect(Postgres& connection, int64_t replica) {
  connection.Send(SLUICE_END_SESSIONS, {SessionMark(replica)});
}

}  // namespace sluice
