#pragma once

#include <deque>
#include <optional>
#include <stop_token>

#include "absl/container/inlined_vector.h"
#include "server/base/log.h"
#include "server/handlers/handler.h"
#include "server/handlers/worker_process.h"
#include "server/process/poll.h"

namespace sluice {

// Gives jobs to a worker and collects its answers, on the calling thread.
//
// A short job costs one write and one blocking read. Only when that is not enough does it set up
// what is needed to watch for cancels, the timeout and the worker's exit.
class HandOff {
 public:
  struct Terms {
    std::string category;
    Duration timeout = kForever;
    std::stop_token abort;  // Kills the worker.
    mutable LogThrottle stray_log;
  };

  HandOff(const Terms& terms, WorkerProcess& worker, std::span<Job* const> jobs, Deliver deliver)
      : terms_(terms), worker_(worker), jobs_(jobs), deliver_(deliver), unanswered_(jobs.size()) {}

  // Completes every job, and returns one that has not been delivered. A worker that breaks the
  // protocol or outlasts the timeout is ended. Null if the worker had left before it had read
  // any of the jobs, so that another may have them.
  Job* Run();

 private:
  struct Sent {
    uint64_t end = 0;  // Of its frame, in the writer's count.
    bool answered = false;
    bool cancelled = false;
  };
  struct Ring {
    void operator()() const { bell.Ring(); }
    const Bell& bell;
  };

  // These return what the worker did wrong, or nothing.
  std::string Wait();
  std::string TakeFrames();
  std::string Take(const Frame& frame);
  void Answer(const Frame& frame, Job& job);
  void SendCancels();
  Job* FailTheRest(const std::string& fault, const WorkerProcess::Ending& ending);

  const Terms& terms_;
  WorkerProcess& worker_;
  const std::span<Job* const> jobs_;
  const Deliver deliver_;
  const TimePoint start_ = Clock::Steady().Now();

  uint32_t first_id_ = 0;
  size_t unanswered_;
  absl::InlinedVector<Sent, 1> sent_;
  absl::InlinedVector<size_t, 1> undelivered_;
  std::optional<Bell> bell_;
  std::optional<std::deque<std::stop_callback<Ring>>> on_stop_;
};

}  // namespace sluice
