#pragma once

#include <memory>
#include <string>

#include "pools/async.h"

namespace sluice {

// A pool for the server's own work, which is in no listing. It takes one thread at once and keeps
// it, so that it works even when jobs have all the threads that the system allows.
inline std::unique_ptr<Pool> MakeOwnPool(const std::string& name, Timers& timers,
                                         int most_threads = 1, int64_t queue_size = 1000) {
  PoolOptions options = PoolOptions::Scaling(1, most_threads);
  options.keep_alive = std::chrono::seconds(2);
  options.queue_size = queue_size;
  std::unique_ptr<Pool> pool = *Pool::Create(name, options, timers);
  Async(*pool, [] {});
  return pool;
}

}  // namespace sluice
