#pragma once

#include "absl/status/status.h"
#include "server/base/log.h"
#include "server/config/load.h"
#include "server/handlers/functions.h"

namespace sluice {

// Runs a server until SIGTERM or SIGINT, and then drains it. It takes over the process's signals,
// so call it before any other thread starts. An error means that the server did not start.
absl::Status Serve(const ConfigSource& source, const Functions& functions, LogFormat log_format);

}  // namespace sluice
