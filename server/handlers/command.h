#pragma once

#include <memory>

#include "server/config/config.h"
#include "server/handlers/handler.h"
#include "server/process/watchdog.h"

namespace sluice {

// Runs a program once for each job: the payload is its standard input, and its standard output,
// up to `max_result` bytes, is the result. `watchdog` must outlive the handler.
std::unique_ptr<Handler> MakeCommand(CommandConfig config, int64_t max_result, Watchdog& watchdog);

}  // namespace sluice
