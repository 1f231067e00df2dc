#pragma once

#include <memory>

#include "server/config/config.h"
#include "server/handlers/handler.h"

namespace sluice {

// Handlers for trying and measuring a server.
std::unique_ptr<Handler> MakeBuiltin(Builtin builtin);

}  // namespace sluice
