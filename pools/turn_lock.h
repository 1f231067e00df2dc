#pragma once

#include <atomic>

#include "absl/base/thread_annotations.h"

namespace sluice {

// A lock for sections of some tens of nanoseconds, which threads that crowd it take in long turns.
//
// With tasks that short, two threads that alternate on a pool are several times slower than one
// alone, because each section starts by pulling the pool's state from the other core. So a thread
// that collides here several times within microseconds naps for about 0.1 ms, and leaves the lock
// and the cache to the other. A rare collision only spins until the holder is done.
//
// Waiters poll, so unlocking is a plain store. The costs: it is not fair, and if the holder loses
// its processor, a waiter may come back up to a millisecond late. `scripts/bench pool` shows the
// gain.
class ABSL_LOCKABLE TurnLock {
 public:
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() {
    if (held_.exchange(true, std::memory_order_acquire)) Contend();
  }
  void unlock() ABSL_UNLOCK_FUNCTION() { held_.store(false, std::memory_order_release); }

 private:
  void Contend();

  std::atomic<bool> held_ = false;
};

class ABSL_SCOPED_LOCKABLE Turn {
 public:
  explicit Turn(TurnLock& lock) ABSL_EXCLUSIVE_LOCK_FUNCTION(lock) : lock_(lock) { lock_.lock(); }
  ~Turn() ABSL_UNLOCK_FUNCTION() { lock_.unlock(); }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 private:
  TurnLock& lock_;
};

}  // namespace sluice
