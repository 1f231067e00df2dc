#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "server/base/own_pool.h"

namespace sluice {

// Work that may block, done when it is asked for, on a thread of its own.
// Requests that come before it starts are met by one run.
class Chore {
 public:
  Chore(const std::string& name, Timers& timers, std::function<void()> work)
      : clock_(timers.clock()),
        work_(std::move(work)),
        thread_(MakeOwnPool(name, timers)),
        alarm_(timers, [this] { Begin(); }) {}
  // Waits for a run that is under way.
  ~Chore() {
    thread_->Abort();
    thread_->AwaitTermination();
  }

  // From any thread.
  void DoWithin(Duration time) {
    time == Duration::zero() ? Begin() : alarm_.FireBy(After(clock_.Now(), time));
  }

 private:
  void Begin() {
    if (asked_.exchange(true)) return;
    Async(*thread_, [this] {
      asked_ = false;
      work_();
    });
  }

  const Clock& clock_;
  const std::function<void()> work_;
  std::atomic<bool> asked_ = false;
  const std::unique_ptr<Pool> thread_;
  Timer alarm_;
};

}  // namespace sluice
