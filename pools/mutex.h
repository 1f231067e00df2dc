#pragma once

#include <condition_variable>
#include <mutex>

#include "absl/base/thread_annotations.h"
#include "pools/clock.h"

namespace sluice {

// std::mutex with annotations for -Wthread-safety. A packaged absl::Mutex will not do: it is
// invisible to ThreadSanitizer and times out by the wall clock.
class ABSL_LOCKABLE Mutex {
 public:
  void Lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { mutex_.lock(); }
  void Unlock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }

  // Releases the mutex until `changed` is notified or the steady clock reaches `until`. It may
  // also return for no reason.
  void Wait(std::condition_variable& changed, TimePoint until = kNever)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(this) {
    std::unique_lock lock(mutex_, std::adopt_lock);
    if (until == kNever) {
      // With the image's compiler, a wait until kNever keeps returning.
      changed.wait(lock);  // NOLINT(bugprone-spuriously-wake-up-functions): callers loop.
    } else {
      changed.wait_until(lock, until);
    }
    lock.release();
  }

 private:
  std::mutex mutex_;
};

class ABSL_SCOPED_LOCKABLE MutexLock {
 public:
  explicit MutexLock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : mutex_(mutex) {
    mutex_.Lock();
  }
  ~MutexLock() ABSL_UNLOCK_FUNCTION() { mutex_.Unlock(); }
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;

 private:
  Mutex& mutex_;
};

}  // namespace sluice
