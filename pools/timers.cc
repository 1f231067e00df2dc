#include "pools/timers.h"

#include <pthread.h>

namespace sluice {

Timers::Timers()
    : clock_(Clock::Steady()), thread_([this] {
        pthread_setname_np(pthread_self(), "timers");
        while (AwaitDue()) FireDue();
      }) {}

Timers::~Timers() {
  {
    MutexLock lock(mutex_);
    stopping_ = true;
  }
  agenda_changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

bool Timers::AwaitDue() {
  MutexLock lock(mutex_);
  while (!stopping_) {
    const TimePoint next = agenda_.empty() ? kNever : agenda_.begin()->first;
    if (next <= clock_.Now()) return true;
    mutex_.Wait(agenda_changed_, next);
  }
  return false;
}

void Timers::FireDue() {
  const TimePoint now = clock_.Now();
  MutexLock lock(mutex_);
  while (!agenda_.empty() && agenda_.begin()->first <= now) {
    Timer* timer = firing_ = agenda_.begin()->second;
    agenda_.erase(agenda_.begin());
    timer->entry_.reset();
    mutex_.Unlock();
    timer->callback_();
    mutex_.Lock();
    firing_ = nullptr;
    fired_.notify_all();
  }
}

Timer::~Timer() {
  MutexLock lock(timers_.mutex_);
  while (timers_.firing_ == this) timers_.mutex_.Wait(timers_.fired_);
  Unset();
}

void Timer::FireBy(TimePoint time) {
  MutexLock lock(timers_.mutex_);
  if (entry_ && (*entry_)->first <= time) return;
  Unset();
  entry_ = timers_.agenda_.emplace(time, this);
  if (*entry_ == timers_.agenda_.begin()) timers_.agenda_changed_.notify_one();
}

void Timer::Cancel() {
  MutexLock lock(timers_.mutex_);
  Unset();
}

void Timer::Unset() {
  if (entry_) timers_.agenda_.erase(*entry_);
  entry_.reset();
}

}  // namespace sluice
