#pragma once

#include <span>
#include <stop_token>

#include "server/job/job.h"

namespace sluice {

// Turns payloads into results. Many pool threads call one handler at once.
class Handler {
 public:
  virtual ~Handler() = default;

  // Completes each job with Succeed or Fail. Once `stop` is signalled nobody wants the results,
  // and it should return soon: the jobs hold their slot until it does. A throw fails the jobs.
  virtual void Run(std::span<Job* const> jobs, const std::stop_token& stop) = 0;
};

}  // namespace sluice
