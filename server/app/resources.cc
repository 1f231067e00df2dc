#include "server/app/resources.h"

#include "server/base/status_macros.h"
#include "server/store/sqlite_jobs.h"
#include "server/store/sqlite_settings.h"

namespace sluice {

absl::StatusOr<Resources> Resources::Open(const Config& config) {
  SLUICE_ASSIGN_OR_RETURN(listener, Listener::Open(config.listen, config.limits.connections));
  SLUICE_ASSIGN_OR_RETURN(http, HttpServer::Open(config.http));
  Resources resources{std::move(listener), std::move(http)};
  if (config.store == StoreKind::kNone) return resources;
  SLUICE_ASSIGN_OR_RETURN(data, DataDirectory::Open(config.data_dir));
  resources.settings = std::make_unique<SqliteSettings>(*data);
  SLUICE_ASSIGN_OR_RETURN(jobs, OpenSqliteJobs(*data));
  resources.jobs = std::move(jobs);
  resources.data = std::move(data);
  return resources;
}

}  // namespace sluice
