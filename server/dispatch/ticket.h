#pragma once

#include <memory>
#include <string>

#include "pools/task.h"
#include "server/dispatch/routes.h"
#include "server/job/job.h"

namespace sluice {

// A job on its way through a pool. Each way in derives from it, to say where the outcome goes.
class Ticket : public Task {
 public:
  // For a route's Batcher.
  static void RunBatch(Batch& batch);

  // Ends the job if it is waiting, and stops it if it is running. Call it only after Dispatch.
  void Cancel(Outcome outcome) {
    if (route_ != nullptr) route_->pool.Cancel(*this, outcome);
  }

  Job job;
  std::string key;
  bool runs_alone = false;  // In no batch.

 protected:
  // Called once, on any thread, when the job has a result or an error. It must not block, and
  // nothing touches the ticket afterwards.
  virtual void Reply() noexcept = 0;

  // For a job in the reserve, on the thread that is about to run it.
  virtual void OnStart(bool /*in_batch*/) noexcept {}

  // Null for a job that reached no pool.
  const Route* route() const { return route_.get(); }

 private:
  friend class Dispatcher;

  absl::Status Run(Slot& slot) final;
  void OnFailure(const absl::Status& status) noexcept final;
  void OnRejection(const Rejection& rejection) noexcept final;
  void OnAfter() noexcept final;
  TaskLabel Label() const final;
  // Checks what the handler made of the job.
  absl::Status Conclude();
  Error Interruption() const;

  std::shared_ptr<const Route> route_;
  const Caller* caller_ = nullptr;
};

}  // namespace sluice
