#pragma once

#include "server/config/config.h"
#include "server/config/reader.h"

namespace sluice {

// Sets `command.program` from its first argument, and reports why it could not be started.
void FindProgram(Reader& reader, const Node& node, CommandConfig& command);

}  // namespace sluice
