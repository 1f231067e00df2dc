#pragma once

#include "server/config/handler_config.h"
#include "server/config/reader.h"

namespace sluice {

// The settings that `command` and `worker` share.

// What a child gets unless the category says otherwise.
CommandConfig DefaultCommand(const Reader& reader);
void ReadPassEnv(Reader& reader, const Node& node, CommandConfig& command);
void ReadEnv(Reader& reader, const Node& node, CommandConfig& command);
// Call it after those two, since the program is looked for on the child's PATH.
void ReadArguments(Reader& reader, const Node& node, CommandConfig& command);

}  // namespace sluice
