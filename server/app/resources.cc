#include "server/app/resources.h"

#include "server/base/log.h"
#include "server/base/status_macros.h"
#include "server/store/postgres_jobs.h"
#include "server/store/sqlite_jobs.h"
#include "server/store/sqlite_settings.h"

namespace sluice {
namespace {

// A database that is away stops no start. One that refuses us does.
absl::Status JoinGroup(const Config& config, Resources& resources) {
  resources.database = std::make_unique<PostgresDatabase>(config.store_url, config.lease);
  absl::Status reached =
      resources.database->Use(PostgresDatabase::kGroup, [](Postgres&) { return absl::OkStatus(); });
  if (absl::IsFailedPrecondition(reached)) return reached;
  resources.group = std::make_unique<GroupStore>(*resources.database);
  resources.jobs = MakePostgresJobs(*resources.database);
  const std::string old_store = DataDirectory::DatabaseIn(config.data_dir);
  if (std::error_code ignored; std::filesystem::exists(old_store, ignored)) {
    Log(LogLevel::kWarning, "no job in this file will run until 'sluice migrate' has moved it",
        {{"file", old_store}});
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Resources> Resources::Open(const Config& config) {
  SLUICE_ASSIGN_OR_RETURN(listener, Listener::Open(config.listen, config.limits.connections));
  SLUICE_ASSIGN_OR_RETURN(http, HttpServer::Open(config.http));
  Resources resources{std::move(listener), std::move(http)};
  if (config.store == StoreKind::kNone) return resources;
  if (config.store == StoreKind::kPostgres) {
    SLUICE_RETURN_IF_ERROR(JoinGroup(config, resources));
    return resources;
  }
  SLUICE_ASSIGN_OR_RETURN(
      data,
      DataDirectory::Open(config.data_dir, "choose another with --data-dir, or set 'store: none'"));
  resources.settings = std::make_unique<SqliteSettings>(*data);
  SLUICE_ASSIGN_OR_RETURN(jobs, OpenSqliteJobs(*data));
  resources.jobs = std::move(jobs);
  resources.data = std::move(data);
  return resources;
}

}  // namespace sluice
