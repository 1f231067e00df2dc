#pragma once

#include "server/config/config.h"
#include "server/config/reader.h"

namespace sluice {

// The categories must have been read.
void ReadSchedules(Reader& reader, const Node& section, Config& config);

}  // namespace sluice
