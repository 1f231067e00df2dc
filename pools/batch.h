#pragma once

#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "pools/crew.h"
#include "pools/slot.h"

namespace sluice {

// Tasks that run together in one slot. Each keeps its own stop token, deadline and outcome.
//
// A thread that starts a task with a Batcher takes along its fair share of those that wait right
// behind it. It never waits for more, and never takes one that a free slot could run. Only the
// Batcher's `run` may use this. A task that it does not complete fails.
class Batch {
 public:
  size_t size() const { return members_.size(); }
  bool is_complete(size_t index) const { return members_[index].status.has_value(); }

  // These are for a task that is not complete.
  Task& task(size_t index) const { return *members_[index].slot->task_; }
  const std::stop_token& stop_token(size_t index) const {
    return members_[index].slot->stop_token();
  }
  void AddCpuTime(size_t index, Duration time) { members_[index].slot->AddCpuTime(time); }
  void Complete(size_t index, absl::Status status) {
    members_[index].status = std::move(status);
    completed_.push_back(index);
  }

  // Ends the complete tasks now, ahead of the rest. The last ones end only when `run` returns.
  void Flush();

 private:
  friend class Pool;
  friend class PoolCore;

  struct Member {
    Slot* slot = nullptr;  // Null once the task has ended.
    std::optional<absl::Status> status;
  };

  Batch(Pool& pool, Crew::Worker& worker) : pool_(pool), worker_(worker) {}

  Pool& pool_;
  Crew::Worker& worker_;
  std::vector<Member> members_;
  std::vector<size_t> completed_;  // And not yet ended.
  size_t unended_ = 0;
};

}  // namespace sluice
