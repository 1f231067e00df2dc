#pragma once

#include <memory>

#include "server/store/job_store.h"
#include "server/store/postgres_database.h"

namespace sluice {

// The jobs in a database, which must outlive the store.
std::unique_ptr<JobStore> MakePostgresJobs(PostgresDatabase& database);

}  // namespace sluice
