#pragma once

#include <memory>
#include <stop_token>

#include "absl/status/statusor.h"
#include "server/config/config.h"
#include "server/handlers/handler.h"
#include "server/process/watchdog.h"

namespace sluice {

// Hands jobs to long-lived processes, for a category with a WorkerConfig. `abort` kills them.
// `watchdog` must outlive the handler.
absl::StatusOr<std::unique_ptr<Handler>> MakeWorkers(const std::string& name,
                                                     const CategoryConfig& category,
                                                     Watchdog& watchdog,
                                                     const std::stop_token& abort);

}  // namespace sluice
