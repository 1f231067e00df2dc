#include "pools/pool_core.h"

namespace sluice {

void PoolCore::Reserve(Task& task, Step& step) {
  if (shut_down_) return Settle(task, Outcome::kReturned, step);
  if (options_.type == PoolType::kDirect) return Admit(task);
  Watch(task, task.terms.deadline, step);
  task.state_ = State::kInReserve;
  reserve_.Push(task, /*fair=*/false);
}

Task* PoolCore::Pop(TaskQueue& queue) {
  Task* task = queue.Pop();
  if (task != nullptr && task->terms.reserve) ledger_.CountSubmitted();
  return task;
}

Task* PoolCore::PopInTurn() {
  Task* task = Pop(reserve_is_next_ ? reserve_ : queue_);
  if (task == nullptr) task = Pop(reserve_is_next_ ? queue_ : reserve_);
  if (task != nullptr) reserve_is_next_ = !task->terms.reserve;
  return task;
}

void PoolCore::ReturnReserve(Step& step) {
  while (Task* task = reserve_.oldest()) Settle(*task, Outcome::kReturned, step);
}

}  // namespace sluice
