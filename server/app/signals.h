#pragma once

#include "pools/clock.h"

namespace sluice {

// Blocks the signals that steer the server, in this thread and those it goes on to start, so that
// they arrive only in AwaitSignal.
void TakeOverSignals();

enum class Signal { kNone, kStop, kReload };

// The next SIGTERM, SIGINT or SIGHUP, or kNone if `until` comes first.
Signal AwaitSignal(TimePoint until);

}  // namespace sluice
