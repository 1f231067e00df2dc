#pragma once

#include <condition_variable>
#include <map>
#include <optional>
#include <thread>

#include "absl/functional/any_invocable.h"
#include "pools/clock.h"
#include "pools/mutex.h"

namespace sluice {

class Timer;

// Fires timers when their time comes, never earlier, one at a time. It must outlive its timers.
class Timers {
 public:
  // Follows the steady clock on a thread of its own, which sleeps while nothing is due.
  Timers();
  // Follows `clock` and has no thread: whoever moves that clock calls FireDue.
  explicit Timers(const Clock& clock) : clock_(clock) {}
  ~Timers();

  const Clock& clock() const { return clock_; }

  // Runs the callback of each timer that is due, on the calling thread.
  void FireDue() ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  friend class Timer;
  using Agenda = std::multimap<TimePoint, Timer*>;

  bool AwaitDue() ABSL_LOCKS_EXCLUDED(mutex_);

  const Clock& clock_;
  std::condition_variable agenda_changed_;
  std::condition_variable fired_;

  Mutex mutex_;
  Agenda agenda_ ABSL_GUARDED_BY(mutex_);
  Timer* firing_ ABSL_GUARDED_BY(mutex_) = nullptr;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;

  std::thread thread_;
};

// A reusable alarm. Any thread may set or cancel it, and so may its own callback. The callback
// holds up every other timer, so it must not block.
class Timer {
 public:
  Timer(Timers& timers, absl::AnyInvocable<void()> callback)
      : timers_(timers), callback_(std::move(callback)) {}
  // Cancels, and waits for a callback that is running. The callback must not destroy its timer.
  ~Timer();
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;

  // Fires once at `time`, unless it is already set for earlier. Racing calls therefore need no
  // order among themselves.
  void FireBy(TimePoint time);
  void Cancel();

 private:
  friend class Timers;

  void Unset() ABSL_EXCLUSIVE_LOCKS_REQUIRED(timers_.mutex_);

  Timers& timers_;
  absl::AnyInvocable<void()> callback_;
  std::optional<Timers::Agenda::iterator> entry_;  // Guarded by timers_.mutex_.
};

}  // namespace sluice
