#pragma once

#include <memory>

#include "server/api/exchange.h"
#include "server/base/allowance.h"
#include "server/dispatch/dispatcher.h"

namespace sluice {

// JobService.RunStream. It stops taking input while jobs wait for room in a pool, and while the
// client leaves results untaken, so a stream's memory is bounded whatever the client does. Jobs
// wait for room only while `waiting_bytes` lasts. Past it, a full pool refuses them.
std::unique_ptr<StreamExchange> OpenRunStream(Dispatcher& dispatcher, Allowance& waiting_bytes,
                                              Timers& timers, StreamCall& call);

}  // namespace sluice
