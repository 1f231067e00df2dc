#pragma once

#include <string>

#include "server/config/config.h"

namespace sluice::cli {

// The pools of a valid configuration, the most that they can use, and those that no job reaches.
std::string ReportConfig(const Config& config);

}  // namespace sluice::cli
