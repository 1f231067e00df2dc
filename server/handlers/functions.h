#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "server/job/job.h"

namespace sluice {

class Handler;

// A program's own C++ handlers, by the names that categories give as `function`.
//
// A function completes each of its jobs with Succeed or Fail. Many threads call it at once. A throw
// fails the jobs that it has not completed, and nothing else.
class Functions {
 public:
  using Single = std::function<void(Job&)>;
  using Batched = std::function<void(std::span<Job* const>)>;

  // It runs in a Context with the job's headers, which follows the tasks that it submits.
  Functions& Add(const std::string& name, Single function);
  // It gets as many waiting jobs as the category's `batch_size` allows.
  Functions& AddBatched(const std::string& name, Batched function);

  // For the server: whether each takes batches, and a handler for one that has been added.
  std::map<std::string, bool> Names() const;
  std::unique_ptr<Handler> MakeHandler(const std::string& name) const;

 private:
  struct Entry {
    Batched function;
    bool takes_batches = false;
  };

  std::map<std::string, Entry> entries_;
};

}  // namespace sluice
