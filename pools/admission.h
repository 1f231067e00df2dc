#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "pools/outcome.h"
#include "pools/pace.h"
#include "pools/pool_options.h"
#include "pools/task_queue.h"

namespace sluice {

// Says whether a task that cannot start may join the queue. It changes nothing.
class Admission {
 public:
  Admission(const PoolOptions& options, const TaskQueue& queue, const Pace& pace,
            const int& lent_slots)
      : options_(options), queue_(queue), pace_(pace), lent_slots_(lent_slots) {}

  // How many tasks may wait now, or kNoCountLimit.
  int64_t queue_size() const {
    return options_.type == PoolType::kFixedAutoQueueSize ? AutomaticSize() : options_.queue_size;
  }
  // Each slot that the reserve holds adds a place, so that the reserve causes no refusal.
  Load limit() const {
    const int64_t size = queue_size();
    return {size == kNoCountLimit ? std::numeric_limits<int64_t>::max() : size + lent_slots_,
            options_.queue_bytes};
  }

  std::optional<RejectReason> Obstacle(const Task& task) const {
    const Load most = limit();
    if (options_.fair && !queue_.shares().MayPin(task, most)) return RejectReason::kCallerShare;
    if (!task.terms.forced && queue_.size() - queue_.shares().forced() >= most.tasks) {
      return RejectReason::kQueueFull;
    }
    if (queue_.bytes() + task.terms.bytes > most.bytes) return RejectReason::kQueueBytes;
    return std::nullopt;
  }

  // The tasks whose eviction would clear `obstacle` for `task`. Empty if none may be evicted.
  std::vector<Task*> ToEvict(const Task& task, RejectReason obstacle) const;

  // True if a task that first waits for `wait` clearly cannot finish in the time that is `left`.
  bool TooLate(Duration wait, Duration left) const;

 private:
  int64_t AutomaticSize() const;

  const PoolOptions& options_;
  const TaskQueue& queue_;
  const Pace& pace_;
  const int& lent_slots_;
};

}  // namespace sluice
