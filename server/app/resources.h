#pragma once

#include <memory>

#include "server/config/config.h"
#include "server/http/http_server.h"
#include "server/rpc/listener.h"
#include "server/store/data_directory.h"
#include "server/store/group_store.h"
#include "server/store/job_store.h"
#include "server/store/settings_store.h"

namespace sluice {

// What a server needs for itself alone: its ports and its store. They are taken before anything
// starts, so that a second server fails without having run a job.
struct Resources {
  static absl::StatusOr<Resources> Open(const Config& config);

  std::unique_ptr<Listener> listener;
  std::unique_ptr<HttpServer> http;
  // With SQLite.
  std::unique_ptr<DataDirectory> data;
  std::unique_ptr<SettingsStore> settings;
  // With PostgreSQL.
  std::unique_ptr<PostgresDatabase> database;
  std::unique_ptr<GroupStore> group;
  // With either.
  std::unique_ptr<JobStore> jobs;
};

}  // namespace sluice
