#include <algorithm>

#include "pools/pool_core.h"

namespace sluice {

void PoolCore::Gather(Slot& first, Batch& batch, Step& step) {
  if (options_.paused) return;
  const Batcher& batcher = *first.task_->terms.batcher;
  const int slots = std::max(1, options_.concurrency());
  TaskQueue& queue = QueueOf(*first.task_);
  if (queue_.size() < int64_t{batcher.most} * slots) CloseIntake();
  // The rest is left for the other slots, so that they do not idle while this one has a backlog.
  const int64_t share = (queue.size() + slots - 1) / slots;
  const int64_t most = std::min<int64_t>(batcher.most, 1 + share);

  batch.members_.push_back({&first});
  while (std::ssize(batch.members_) < most) {
    Task* task = queue.Peek();
    if (task == nullptr || task->terms.batcher != &batcher) break;
    if (task->terms.deadline <= step.now) {
      Settle(*task, Outcome::kTimedOut, step);
      continue;
    }
    batch.members_.push_back({&Start(*Pop(queue), step)});
    task->stands_for_ = 0;
    ++riders_;
  }
  if (batch.size() == 1) batch.members_.clear();
  batch.unended_ = batch.size();
}

void PoolCore::EndCompleted(Batch& batch, Step& step) {
  for (const size_t index : batch.completed_) {
    auto& [slot, status] = batch.members_[index];
    const bool last = --batch.unended_ == 0;
    slot->task_->stands_for_ = last ? static_cast<int>(batch.size()) : 0;
    if (!last) {  // It ends like any task, so it needs a slot to give up.
      --riders_;
      CountSlots(*slot->task_, 1);
    }
    Finish(*std::exchange(slot, nullptr), std::move(status).value_or(absl::OkStatus()), step);
  }
  batch.completed_.clear();
  for (const Batch::Member& member : batch.members_) {
    if (member.slot == nullptr) continue;
    member.slot->task_->stands_for_ = 1;
    batch.worker_.slot = member.slot;
    break;
  }
}

void PoolCore::FinishBatch(Batch& batch, const absl::Status& thrown, Step& step) {
  for (size_t index = 0; index < batch.size(); ++index) {
    if (batch.is_complete(index)) continue;
    batch.Complete(index,
                   thrown.ok() ? absl::UnknownError("its batch gave it no outcome") : thrown);
  }
  EndCompleted(batch, step);
  batch.members_.clear();
}

}  // namespace sluice
