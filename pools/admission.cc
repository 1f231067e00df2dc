#include "pools/admission.h"

#include <algorithm>

namespace sluice {

std::vector<Task*> Admission::ToEvict(const Task& task, RejectReason obstacle) const {
  if (!options_.fair || obstacle == RejectReason::kCallerShare) return {};
  // A queue that is over a limit which was lowered only has to get no larger.
  const int64_t excess = queue_.bytes() + task.terms.bytes - options_.queue_bytes;
  return queue_.shares().ToEvict(task, std::min<int64_t>(excess, task.terms.bytes));
}

// Under overload the queue stands at whatever length this allows, so a task that would finish
// exactly on time must count as late: its answer has still to travel.
bool Admission::TooLate(Duration wait, Duration left) const {
  const Duration least = wait + pace_.LeastRun();
  return least + least / 10 > left;
}

// Little's law: the tasks in the pool, running ones included, are its throughput times the time
// that each spends there.
int64_t Admission::AutomaticSize() const {
  const double in_pool = pace_.TasksWithin(options_.target_response_time, options_.core);
  return static_cast<int64_t>(std::clamp(in_pool - options_.core,
                                         static_cast<double>(options_.min_queue_size),
                                         static_cast<double>(options_.queue_size)));
}

}  // namespace sluice
