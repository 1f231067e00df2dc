#pragma once

#include <stop_token>
#include <utility>

#include "absl/status/status.h"
#include "pools/clock.h"

namespace sluice {

class Pool;
class Slot;
class Task;

// Holds a task's slot after its Run has returned. The task ends when both Run has returned and
// the lease is released, from any thread.
class Lease {
 public:
  Lease(Lease&& other) noexcept : slot_(std::exchange(other.slot_, nullptr)) {}
  // A lease that is dropped unreleased fails its task.
  ~Lease();

  // As Slot::stop_token.
  const std::stop_token& stop_token() const;
  void Release(absl::Status status) &&;

 private:
  friend class Pool;
  friend class Slot;
  explicit Lease(Slot& slot) : slot_(&slot) {}

  Slot* slot_;
};

// A running task's place in its pool. Only that task's Run may use it.
class Slot {
 public:
  explicit Slot(Pool& pool) : pool_(pool) {}

  // Signalled when the task is cancelled, times out or is aborted.
  const std::stop_token& stop_token() const { return stop_token_; }

  // Adds CPU time that was spent off the pool's threads, such as in a child process.
  void AddCpuTime(Duration time) { cpu_time_ += time; }

  // Keeps the slot when Run returns, so that work which waits on something else counts against
  // the pool's limit and holds no thread. Call it once at most.
  [[nodiscard]] Lease Keep();

 private:
  friend class Batch;
  friend class Lease;
  friend class Pool;
  friend class PoolCore;

  void RenewStopSource() {
    stop_source_ = {};
    stop_token_ = stop_source_.get_token();
  }

  Pool& pool_;
  // A stop source allocates, so one serves task after task until it has been used.
  std::stop_source stop_source_;
  std::stop_token stop_token_ = stop_source_.get_token();
  Task* task_ = nullptr;
  TimePoint expiry_ = kNever;
  Duration cpu_time_{};
  int holders_ = 0;
};

inline const std::stop_token& Lease::stop_token() const { return slot_->stop_token(); }

}  // namespace sluice
