#pragma once

#include <atomic>
#include <memory>

#include "server/api/exchange.h"
#include "server/base/allowance.h"
#include "server/dispatch/dispatcher.h"

namespace sluice {

// Whether the server wants new work. A full pool does not make a server unhealthy.
struct Health {
  enum class State : uint8_t { kWarming, kServing, kDraining };

  std::atomic<State> state = State::kWarming;
  // Checks that a forwarded service has yet to answer. They need no token and take no slot.
  Allowance forwarded_checks{256};
};

// A service that the server forwards answers for itself, while the server is serving.
std::unique_ptr<UnaryExchange> OpenHealthCheck(Health& health, const Dispatcher& dispatcher);
// Reports a change when its transport next looks at it, so wake the streams after making one.
std::unique_ptr<StreamExchange> OpenHealthWatch(const Health& health, const Dispatcher& dispatcher,
                                                StreamCall& call);

}  // namespace sluice
