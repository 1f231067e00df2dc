#include "pools/pool_core.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace sluice {
namespace {

constexpr Duration kThreadStartRetry = std::chrono::milliseconds(50);

Duration Since(TimePoint time, TimePoint now) { return std::max(Duration::zero(), now - time); }

}  // namespace

void PoolCore::Receive(Task& task, bool may_wait, Step& step) {
  if (intake_open_) CloseIntake();
  task.submitted_ = step.now;
  if (shut_down_) return Reject(task, RejectReason::kShutdown, step);
  if (task.terms.deadline <= step.now) return Settle(task, Outcome::kTimedOut, step);

  // Only a task that takes nothing from those outside may pass them.
  const bool goes_first = outside_.empty() || (task.terms.key == 0 && CanStart(task));
  const auto obstacle = Obstacle(goes_first ? task : *outside_.front());
  if (obstacle && !may_wait) return Reject(task, *obstacle, step);
  if (task.terms.deadline != kNever) {
    task.deadline_entry_ = deadlines_.emplace_hint(deadlines_.end(), task.terms.deadline, &task);
    AlarmBy(task.terms.deadline, step);
  }
  if (!obstacle) return Admit(task);
  task.state_ = State::kOutside;
  outside_.PushBack(task);
}

void PoolCore::ReceiveWhenRoom(std::span<Task* const> tasks, absl::AnyInvocable<void()> entered,
                               Step& step) {
  const Task* last_before = outside_.back();
  for (Task* task : tasks) Receive(*task, /*may_wait=*/true, step);
  if (outside_.back() == last_before) {
    step.calls.push_back(std::move(entered));
  } else {
    on_entry_.emplace(outside_.back(), std::move(entered));
  }
}

bool PoolCore::CanStart(const Task& task) const {
  return options_.type == PoolType::kDirect ||
         (running_ < options_.concurrency() && !queue_.KeyIsHeld(task));
}

std::optional<RejectReason> PoolCore::Obstacle(const Task& task) const {
  if (CanStart(task)) return std::nullopt;
  if (options_.queue_size != kNoCountLimit && queue_.size() >= options_.queue_size) {
    return RejectReason::kQueueFull;
  }
  if (queue_.bytes() + task.terms.bytes > options_.queue_bytes) return RejectReason::kQueueBytes;
  return std::nullopt;
}

void PoolCore::CloseIntake() {
  if (!std::exchange(intake_open_, false)) return;
  PlainTasks tasks = intake_.Close();
  ledger_.CountSubmitted(tasks.size);
  queue_.Append(std::move(tasks));
}

// A queue that is empty is left alone: it would be closed again with the next task to finish.
void PoolCore::OpenIntake() {
  if (queue_.size() == 0 || shut_down_ || !outside_.empty() || !queue_.first_in_first_out()) return;
  const int64_t limit = options_.queue_size == kNoCountLimit ? std::numeric_limits<int64_t>::max()
                                                             : options_.queue_size;
  intake_.Open({limit - queue_.size(), options_.queue_bytes - queue_.bytes()});
  intake_open_ = true;
}

void PoolCore::Admit(Task& task) {
  ledger_.CountSubmitted();
  if (options_.type == PoolType::kDirect) task.terms.key = 0;  // There is nowhere to wait for one.
  if (CanStart(task)) {
    queue_.HoldKey(task);
    GrantSlot(task);
  } else {
    task.state_ = State::kQueued;
    queue_.Push(task);
  }
}

void PoolCore::GrantSlot(Task& task) {
  ++running_;
  task.state_ = State::kReady;
  ready_.PushBack(task);
}

void PoolCore::LeaveOutside(Task& task, Step& step) {
  outside_.Remove(task);
  if (auto entry = on_entry_.extract(&task)) step.calls.push_back(std::move(entry.mapped()));
}

// Moves tasks from the queue to free slots, and from outside into the room that this makes.
void PoolCore::Refill(Step& step) {
  while (running_ < options_.concurrency()) {
    if (queue_.size() == 0) CloseIntake();
    Task* task = queue_.Pop();
    if (task == nullptr) break;
    GrantSlot(*task);
  }
  while (!outside_.empty() && !Obstacle(*outside_.front())) {
    Task& task = *outside_.front();
    LeaveOutside(task, step);
    Admit(task);
  }
}

// Summons a thread if a task waits for one, and otherwise dismisses those that are not needed.
void PoolCore::Staff(Step& step) {
  if (!ready_.empty()) {
    step.summoned = crew_.Summon();
    return;
  }
  while (crew_.longest_idle_since() != kNever) {
    if (!drained() && crew_.size() <= options_.concurrency()) {
      if (crew_.size() <= options_.core) return;
      const TimePoint expiry = After(crew_.longest_idle_since(), options_.keep_alive);
      if (expiry > step.now) return AlarmBy(expiry, step);
    }
    step.calls.emplace_back([worker = &crew_.DismissLongestIdle()] { worker->Rouse(); });
  }
}

Slot* PoolCore::StartNext(Step& step) {
  Refill(step);
  while (!ready_.empty() && ready_.front()->terms.deadline <= step.now) {
    Settle(*ready_.front(), Outcome::kTimedOut, step);
    Refill(step);
  }
  Task* task = ready_.PopFront();
  if (task == nullptr) return nullptr;
  ForgetDeadline(*task);

  if (spare_slots_.empty()) spare_slots_.push_back(&slots_.emplace_back(pool_));
  Slot& slot = *spare_slots_.back();
  spare_slots_.pop_back();
  task->state_ = State::kRunning;
  task->slot_ = &slot;
  task->started_ = std::max(step.now, task->submitted_);  // The clock is read before the lock.
  slot.task_ = task;
  slot.holders_ = 1;
  slot.expiry_ = std::min(task->terms.deadline, After(task->started_, task->terms.timeout));
  AlarmBy(slot.expiry_, step);
  ledger_.CountStarted(*task);
  return &slot;
}

void PoolCore::Finish(Slot& slot, absl::Status&& status, Step& step) {
  Task& task = *slot.task_;
  if (!status.ok()) task.failure_.Update(std::move(status));
  if (--slot.holders_ > 0) return;
  Settle(task, task.failure_.ok() ? Outcome::kSucceeded : Outcome::kFailed, step);
}

void PoolCore::Settle(Task& task, Outcome outcome, Step& step) {
  switch (task.state_) {
    case State::kNew:
      ledger_.CountSubmitted();
      break;
    case State::kOutside:
      ledger_.CountSubmitted();
      ForgetDeadline(task);
      LeaveOutside(task, step);
      break;
    case State::kQueued:
      CloseIntake();
      ForgetDeadline(task);
      queue_.Remove(task);
      break;
    case State::kReady:
      ForgetDeadline(task);
      ready_.Remove(task);
      queue_.ReleaseKey(task);
      --running_;
      break;
    case State::kRunning:
      if (task.slot_->holders_ > 0) return TellToStop(task, outcome, step);
      Vacate(*task.slot_);
      break;
    case State::kStopping:
      if (task.slot_->holders_ > 0) return;
      outcome = task.outcome_;
      task.slot_->RenewStopSource();
      Vacate(*task.slot_);
      break;
    case State::kEnded:
      return;
  }
  task.state_ = State::kEnded;
  task.outcome_ = outcome;
  task.ended_ = std::max(step.now, task.started() ? task.started_ : task.submitted_);
  ledger_.CountEnded(task);
  step.ended.PushBack(task);
}

void PoolCore::Reject(Task& task, RejectReason reason, Step& step) {
  if (!step.rejection) {
    // After a shrink, more than one task must finish before there is room.
    int64_t to_finish = 1 + std::max(0, running_ - options_.concurrency());
    if (options_.queue_size != kNoCountLimit) {
      to_finish += std::max<int64_t>(0, queue_.size() - options_.queue_size);
    }
    step.rejection = {.pool = name_,
                      .running = running_,
                      .concurrency = options_.concurrency(),
                      .queue_depth = queue_.size(),
                      .queue_size = options_.queue_size,
                      .queued_bytes = queue_.bytes(),
                      .queue_bytes = options_.queue_bytes,
                      .room_in = ledger_.TimeToFinish(to_finish, options_.concurrency())};
  }
  task.reject_reason_ = reason;
  Settle(task, Outcome::kRejected, step);
}

void PoolCore::TellToStop(Task& task, Outcome outcome, Step& step) {
  task.state_ = State::kStopping;
  task.outcome_ = outcome;
  step.calls.emplace_back([source = task.slot_->stop_source_]() mutable { source.request_stop(); });
}

void PoolCore::Vacate(Slot& slot) {
  added_cpu_seconds_ += Seconds(std::exchange(slot.cpu_time_, {}));
  queue_.ReleaseKey(*std::exchange(slot.task_, nullptr));
  spare_slots_.push_back(&slot);
  --running_;
}

void PoolCore::ForgetDeadline(Task& task) {
  if (task.terms.deadline != kNever) deadlines_.erase(task.deadline_entry_);
}

void PoolCore::AlarmBy(TimePoint time, Step& step) {
  if (time < alarm_) step.alarm = alarm_ = time;
}

void PoolCore::Reconfigure(const PoolOptions& options) {
  CloseIntake();
  options_ = options;
}

void PoolCore::OnAlarm(Step& step) {
  alarm_ = kNever;
  while (!deadlines_.empty() && deadlines_.begin()->first <= step.now) {
    Settle(*deadlines_.begin()->second, Outcome::kTimedOut, step);
  }
  if (!deadlines_.empty()) AlarmBy(deadlines_.begin()->first, step);
  for (Slot& slot : slots_) {
    if (slot.task_ == nullptr) continue;
    if (slot.expiry_ <= step.now) {
      Settle(*slot.task_, Outcome::kTimedOut, step);
    } else {
      AlarmBy(slot.expiry_, step);
    }
  }
}

void PoolCore::OnThreadNotStarted(Crew::Worker& worker, Step& step) {
  crew_.FailedToStart(worker);
  ledger_.CountThreadStartFailure();
  AlarmBy(step.now + kThreadStartRetry, step);
}

void PoolCore::Shutdown(Step& step) {
  CloseIntake();
  shut_down_ = true;
  while (Task* task = outside_.front()) Reject(*task, RejectReason::kShutdown, step);
}

void PoolCore::Abort(Step& step) {
  Shutdown(step);
  while (Task* task = queue_.oldest()) Reject(*task, RejectReason::kShutdown, step);
  while (Task* task = ready_.front()) Reject(*task, RejectReason::kShutdown, step);
  for (Slot& slot : slots_) {
    if (slot.task_ != nullptr) Settle(*slot.task_, Outcome::kAborted, step);
  }
}

PoolSnapshot PoolCore::Snapshot(const Clock& clock) {
  CloseIntake();
  const TimePoint now = clock.Now();
  PoolSnapshot snapshot{.name = name_,
                        .options = options_,
                        .totals = ledger_.totals(),
                        .cpu_seconds = crew_.CpuSeconds() + added_cpu_seconds_,
                        .queue_depth = queue_.size(),
                        .queued_bytes = queue_.bytes(),
                        .running = running_,
                        .threads = crew_.size(),
                        .active_threads = crew_.active(),
                        .largest_threads = crew_.largest()};
  if (const Task* oldest = queue_.oldest()) snapshot.oldest_queued = Since(oldest->submitted_, now);
  double still_running = 0;
  for (const Slot& slot : slots_) {
    if (slot.task_ == nullptr) continue;
    const Duration age = Since(slot.task_->started_, now);
    snapshot.oldest_running = std::max(snapshot.oldest_running, age);
    still_running += Seconds(age);
  }
  snapshot.busy_seconds = ledger_.BusySeconds(still_running);
  return snapshot;
}

}  // namespace sluice
