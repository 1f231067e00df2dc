#include "server/rpc/slow_clients.h"

#include <utility>

#include "server/base/log.h"

namespace sluice {
namespace {

constexpr Duration kCheckInterval = std::chrono::milliseconds(200);
constexpr Duration kLeastPatience = std::chrono::seconds(1);

}  // namespace

void SlowClients::Add(Waiter& waiter) {
  const TimePoint now = clock_.Now();
  MutexLock lock(mutex_);
  waiter.since_ = now;
  waiters_.PushBack(waiter);
  if (!std::exchange(alarm_set_, true)) alarm_.FireBy(now + kCheckInterval);
}

void SlowClients::Remove(Waiter& waiter) {
  MutexLock lock(mutex_);
  waiters_.Remove(waiter);
}

void SlowClients::Check() {
  const TimePoint now = clock_.Now();
  int abandoned = 0;
  {
    MutexLock lock(mutex_);
    int64_t bytes = 0;
    for (Waiter* waiter = waiters_.back(); waiter != nullptr; waiter = Waiters::Previous(*waiter)) {
      bytes += static_cast<int64_t>(waiter->held_bytes());
      if (now - waiter->since_ < (bytes <= limit_ ? patience_ : kLeastPatience)) continue;
      waiter->Abandon();
      ++abandoned;
    }
    alarm_set_ = !waiters_.empty();
    if (alarm_set_) alarm_.FireBy(now + kCheckInterval);
  }
  if (abandoned > 0 && log_.Allow()) {
    Log(LogLevel::kWarning, "cancelling calls whose " + what_, {{"calls", abandoned}});
  }
}

}  // namespace sluice
