#pragma once

#include <cstdint>
#include <string>

#include "pools/list.h"
#include "pools/mutex.h"
#include "pools/timers.h"
#include "server/base/log.h"

namespace sluice {

// Bounds the memory of calls that wait for their clients. While they hold more than the limit, it
// cancels those that have waited longest. Any thread may use it.
class SlowClients {
 public:
  // Its methods are called on another thread, until Remove returns.
  class Waiter {
   public:
    virtual size_t held_bytes() = 0;
    virtual void Abandon() = 0;

   protected:
    ~Waiter() = default;

   private:
    friend class SlowClients;
    ListLinks<Waiter> links_;
    TimePoint since_;
  };

  // `patience` ends a wait even within the limit. `what` completes "calls whose ..." in the log.
  SlowClients(Timers& timers, int64_t limit, Duration patience, std::string what)
      : clock_(timers.clock()),
        limit_(limit),
        patience_(patience),
        what_(std::move(what)),
        alarm_(timers, [this] { Check(); }) {}

  void Add(Waiter& waiter);
  void Remove(Waiter& waiter);

 private:
  using Waiters = List<Waiter, &Waiter::links_>;

  void Check();

  const Clock& clock_;
  const int64_t limit_;
  const Duration patience_;
  const std::string what_;
  LogThrottle log_;

  Mutex mutex_;
  Waiters waiters_ ABSL_GUARDED_BY(mutex_);
  bool alarm_set_ ABSL_GUARDED_BY(mutex_) = false;

  Timer alarm_;
};

}  // namespace sluice
