#pragma once

#include <atomic>
#include <string>

#include "pools/clock.h"
#include "pools/mutex.h"
#include "server/process/child.h"

namespace sluice {

// What a worker prints on one stream. It goes to the server's log a line at a time, up to a rate,
// and its end is kept for errors. Any thread may use it.
class WorkerLog {
 public:
  WorkerLog(Pipe pipe, std::string category, pid_t pid);

  // Readable when there is something to drain.
  int descriptor() const { return pipe_.read.get(); }
  // Takes what is there now, so a worker that never stops printing cannot hold the caller.
  void Drain() { Drain(/*to_the_end=*/false); }
  // For a worker that has ended: the end of what it printed since Forget.
  std::string LastWords() { return Drain(/*to_the_end=*/true); }
  // So that an error does not show what the worker printed about earlier callers' jobs.
  void Forget();

 private:
  std::string Drain(bool to_the_end) ABSL_LOCKS_EXCLUDED(mutex_);

  const Pipe pipe_;  // The writing end stays open, so that the reading end never reports a hang-up.
  const std::string category_;
  const pid_t pid_;
  std::atomic<bool> forget_ = false;

  Mutex mutex_;
  std::string line_ ABSL_GUARDED_BY(mutex_);
  std::string tail_ ABSL_GUARDED_BY(mutex_);
  TimePoint second_end_ ABSL_GUARDED_BY(mutex_);
  int lines_this_second_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace sluice
