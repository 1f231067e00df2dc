#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "pools/clock.h"

namespace sluice {

// Blocks for `time`, or until `stop` is signalled.
inline void Sleep(Duration time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
}

}  // namespace sluice
