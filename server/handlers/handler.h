#pragma once

#include <span>

#include "absl/functional/function_ref.h"
#include "pools/pool_options.h"
#include "server/job/job.h"

namespace sluice {

// Sends the outcomes of the jobs at these positions ahead of the rest of their batch. They must
// have been completed, and must not be touched afterwards.
using Deliver = absl::FunctionRef<void(std::span<const size_t>)>;

// Turns payloads into results. Many pool threads call one handler at once.
class Handler {
 public:
  virtual ~Handler() = default;

  // Completes each job with Succeed or Fail. There is one job unless the category has a
  // `batch_size`. A throw fails those that are not complete.
  virtual void Run(std::span<Job* const> jobs, Deliver deliver) = 0;

  // Gives the options of its pool, before the first job and after each change.
  virtual void Follow(const PoolOptions& /*pool*/) {}
  // False while the server should not yet report that it is ready.
  virtual bool is_warm() const { return true; }
};

// A handler that takes no batches.
class SingleJobHandler : public Handler {
 public:
  void Run(std::span<Job* const> jobs, Deliver /*deliver*/) final { RunOne(*jobs.front()); }

 private:
  virtual void RunOne(Job& job) = 0;
};

}  // namespace sluice
