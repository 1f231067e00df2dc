#pragma once

#include <memory>

#include "server/store/data_directory.h"
#include "server/store/job_store.h"

namespace sluice {

// The jobs in a data directory, which must outlive the store.
absl::StatusOr<std::unique_ptr<JobStore>> OpenSqliteJobs(DataDirectory& directory);

}  // namespace sluice
