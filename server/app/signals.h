#pragma once

#include "pools/clock.h"

namespace sluice {

// Blocks the signals that steer the server, in this thread and those it goes on to start, so that
// they arrive only in AwaitStopSignal.
void TakeOverSignals();

// True if SIGTERM or SIGINT arrives before `until`.
bool AwaitStopSignal(TimePoint until);

}  // namespace sluice
