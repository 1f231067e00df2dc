#pragma once

#include <memory>

#include "server/api/exchange.h"
#include "server/dispatch/dispatcher.h"

namespace sluice {

// JobService.Run.
std::unique_ptr<UnaryExchange> OpenRun(Dispatcher& dispatcher);

}  // namespace sluice
