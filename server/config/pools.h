#pragma once

#include "server/config/config.h"
#include "server/config/reader.h"

namespace sluice {

// Adds the pools of the preset that `name` holds.
void ReadPreset(Reader& reader, const Node& name, Config& config);

// Adds pools, or overrides single fields of those that are there.
void ReadPools(Reader& reader, const Node& section, Config& config);

}  // namespace sluice
