#include "pools/pool_core.h"

#include <algorithm>
#include <utility>

namespace sluice {
namespace {

constexpr Duration kThreadStartRetry = std::chrono::milliseconds(50);

}  // namespace

void PoolCore::Receive(Task& task, bool may_wait, Step& step) {
  if (intake_open_) CloseIntake();
  task.submitted_ = step.now;
  task.patient_ = may_wait;
  if (task.terms.reserve) return Reserve(task, step);
  if (!options_.fair) task.terms.lane = 0;
  if (shut_down_) return Reject(task, RejectReason::kShutdown, step);
  if (task.terms.deadline <= step.now) return Settle(task, Outcome::kTimedOut, step);
  if (JudgesLateness(task) && ArrivesTooLate(task, step.now)) {
    return Reject(task, RejectReason::kTooLate, step);
  }

  // Only a task that takes no place from those in the lobby may pass them.
  const Task* same_key = lobby_.FirstWithKey(task.terms.key);
  const Task* ahead = same_key != nullptr ? same_key : lobby_.First(task.terms.lane);
  const bool goes_first =
      ahead == nullptr ||
      (same_key == nullptr && (CanStart(task) || (task.terms.forced && !may_wait)));
  const auto obstacle = goes_first ? MakeRoom(task, step) : ahead->reject_reason_;
  if (obstacle && !may_wait) return Reject(task, *obstacle, step);
  const Duration patience = task.sheddable() ? options_.max_queue_wait : kForever;
  Watch(task, std::min(task.terms.deadline, After(step.now, patience)), step);
  if (!obstacle) return Admit(task);
  task.state_ = State::kOutside;
  task.reject_reason_ = *obstacle;
  lobby_.Add(task);
}

void PoolCore::ReceiveWhenRoom(std::span<Task* const> tasks, absl::AnyInvocable<void()> entered,
                               Step& step) {
  const Task* last_outside = nullptr;
  for (Task* task : tasks) {
    Receive(*task, /*may_wait=*/true, step);
    if (task->state_ == State::kOutside) last_outside = task;
  }
  if (last_outside == nullptr) return step.calls.push_back(std::move(entered));
  lobby_.CallAfter(*last_outside, std::move(entered));
}

bool PoolCore::CanStart(const Task& task) const {
  return options_.type == PoolType::kDirect || (HasFreeSlot() && !queue_.KeyIsHeld(task));
}

bool PoolCore::JudgesLateness(const Task& task) const {
  return options_.refuse_late && task.terms.deadline != kNever && task.sheddable();
}

// A task that finds a free slot is always admitted, so a pace that is out of date corrects itself.
bool PoolCore::ArrivesTooLate(const Task& task, TimePoint now) const {
  const int slots = options_.concurrency();
  if (running_ < slots) return false;
  const int64_t ahead = queue_.Ahead(task, options_.fair);
  const auto too_late = [&](Duration age) {
    return admission_.TooLate(ledger_.pace().LeastWait(ahead, slots, age),
                              task.terms.deadline - now);
  };
  // Finding the age takes a pass over the slots, so it is done only when it decides the matter.
  return too_late(kForever) || (too_late(Duration::zero()) &&
                                too_late(AgeOfRunning(static_cast<int>(ahead % slots), now)));
}

// Returns what keeps the task out. If evictions can clear that, it makes them.
std::optional<RejectReason> PoolCore::MakeRoom(const Task& task, Step& step) {
  if (CanStart(task)) return std::nullopt;
  const std::optional<RejectReason> obstacle = admission_.Obstacle(task);
  if (!obstacle) return std::nullopt;
  const std::vector<Task*> evicted = admission_.ToEvict(task, *obstacle);
  for (Task* other : evicted) Reject(*other, RejectReason::kEvicted, step);
  return evicted.empty() ? obstacle : std::nullopt;
}

void PoolCore::CloseIntake() {
  if (!std::exchange(intake_open_, false)) return;
  PlainTasks tasks = intake_.Close();
  ledger_.CountSubmitted(tasks.load.tasks);
  queue_.Append(std::move(tasks));
}

// A queue that is empty is left alone: it would be closed again with the next task to finish.
void PoolCore::OpenIntake() {
  if (queue_.size() == 0 || shut_down_ || !lobby_.empty() || !queue_.first_in_first_out()) return;
  if (options_.fair || options_.max_queue_wait != kForever ||
      options_.type == PoolType::kFixedAutoQueueSize) {
    return;
  }
  const Load limit = admission_.limit();
  intake_.Open({limit.tasks - queue_.size(), limit.bytes - queue_.bytes()});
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
    queue_.Push(task, options_.fair);
  }
}

void PoolCore::GrantSlot(Task& task) {
  CountSlots(task, 1);
  task.state_ = State::kReady;
  ReadyLine(task).PushBack(task);
}

void PoolCore::LeaveLobby(Task& task, Step& step) {
  if (Lobby::Entered entered = lobby_.Remove(task)) step.calls.push_back(std::move(entered));
}

void PoolCore::AdmitFromLobby(Step& step) {
  uint64_t lane = last_lane_admitted_;
  for (size_t blocked = 0; blocked < lobby_.lane_count();) {
    Task& task = lobby_.FirstAfter(lane);
    lane = task.terms.lane;
    if (task.terms.key != 0 && lobby_.FirstWithKey(task.terms.key) != &task) {
      ++blocked;
    } else if (const auto obstacle = MakeRoom(task, step)) {
      task.reject_reason_ = *obstacle;
      ++blocked;
    } else {
      LeaveLobby(task, step);
      Admit(task);
      last_lane_admitted_ = lane;
      blocked = 0;
    }
  }
}

// Moves tasks from the queue to free slots, and from the lobby into the room that this makes.
void PoolCore::Refill(Step& step) {
  while (HasFreeSlot()) {
    if (queue_.size() == 0) CloseIntake();
    Task* task = reserve_.size() == 0 ? queue_.Pop() : PopInTurn();
    if (task == nullptr) break;
    GrantSlot(*task);
    if (JudgesLateness(*task) && task->terms.deadline > step.now &&
        admission_.TooLate(Duration::zero(), task->terms.deadline - step.now)) {
      Reject(*task, RejectReason::kTooLate, step);
    }
  }
  if (!lobby_.empty()) AdmitFromLobby(step);
}

// Summons a thread if a task waits for one, and otherwise dismisses those that are not needed.
void PoolCore::Staff(Step& step) {
  if (!ready_.empty()) {
    if (!crew_.CanSummonFromHere()) return AlarmBy(step.now, step);  // The timers' thread can.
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

Task* PoolCore::PopReady(Task::Line& ready, Step& step) {
  while (!ready.empty() && ready.front()->terms.deadline <= step.now) {
    Settle(*ready.front(), Outcome::kTimedOut, step);
    Refill(step);
  }
  return ready.PopFront();
}

Slot* PoolCore::StartNext(Step& step) {
  Refill(step);
  Task* task = PopReady(ready_, step);
  return task == nullptr ? nullptr : &Start(*task, step);
}

void PoolCore::StartThreadless(Step& step) {
  while (Task* task = PopReady(ready_threadless_, step)) {
    Start(*task, step);
    step.leased.PushBack(*task);
  }
}

Slot& PoolCore::Start(Task& task, Step& step) {
  Unwatch(task);
  if (spare_slots_.empty()) spare_slots_.push_back(&slots_.emplace_back(pool_));
  Slot& slot = *spare_slots_.back();
  spare_slots_.pop_back();
  task.state_ = State::kRunning;
  task.slot_ = &slot;
  task.started_ = std::max(step.now, task.submitted_);  // The clock is read before the lock.
  slot.task_ = &task;
  slot.holders_ = 1;
  slot.expiry_ = std::min(task.terms.deadline, After(task.started_, task.terms.timeout));
  AlarmBy(slot.expiry_, step);
  ledger_.CountStarted(task);
  return slot;
}

void PoolCore::Finish(Slot& slot, absl::Status&& status, Step& step) {
  Task& task = *slot.task_;
  if (!status.ok()) task.failure_.Update(std::move(status));
  if (--slot.holders_ > 0) return;
  if (task.failure_.ok()) return Settle(task, Outcome::kSucceeded, step);
  // A task that gives up at its own timeout may get here before the alarm does.
  Settle(task, slot.expiry_ <= step.now ? Outcome::kTimedOut : Outcome::kFailed, step);
}

void PoolCore::Settle(Task& task, Outcome outcome, Step& step) {
  switch (task.state_) {
    case State::kNew:
      ledger_.CountSubmitted();
      break;
    case State::kOutside:
      ledger_.CountSubmitted();
      Unwatch(task);
      LeaveLobby(task, step);
      break;
    case State::kQueued:
      CloseIntake();
      Unwatch(task);
      queue_.Remove(task);
      break;
    case State::kInReserve:
      ledger_.CountSubmitted();
      Unwatch(task);
      reserve_.Remove(task);
      break;
    case State::kReady:
      Unwatch(task);
      ReadyLine(task).Remove(task);
      QueueOf(task).ReleaseKey(task);
      CountSlots(task, -1);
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
    to_finish += std::max<int64_t>(0, queue_.size() - admission_.limit().tasks);
    step.rejection = {.pool = name_,
                      .running = running_,
                      .concurrency = options_.concurrency(),
                      .paused = options_.paused,
                      .queue_depth = queue_.size(),
                      .queue_size = admission_.queue_size(),
                      .waiting_for_room = lobby_.size(),
                      .queued_bytes = queue_.bytes(),
                      .queue_bytes = options_.queue_bytes,
                      .max_queue_wait = options_.max_queue_wait,
                      .room_in = ledger_.TimeToFinish(to_finish, options_.concurrency(), step.now)};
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
  const Task& task = *std::exchange(slot.task_, nullptr);
  QueueOf(task).ReleaseKey(task);
  spare_slots_.push_back(&slot);
  CountSlots(task, -1);
}

void PoolCore::Watch(Task& task, TimePoint until, Step& step) {
  if (until == kNever) return;
  task.watched_ = true;
  task.watch_entry_ = watches_.emplace_hint(watches_.end(), until, &task);
  AlarmBy(until, step);
}

void PoolCore::Unwatch(Task& task) {
  if (std::exchange(task.watched_, false)) watches_.erase(task.watch_entry_);
}

void PoolCore::AlarmBy(TimePoint time, Step& step) {
  if (time < alarm_) step.alarm = alarm_ = time;
}

void PoolCore::Reconfigure(const PoolOptions& options, Step& step) {
  CloseIntake();
  options_ = options;
  crew_.set_nice(options.nice);
  if (shut_down_) Shutdown(step);
}

void PoolCore::OnAlarm(Step& step) {
  alarm_ = kNever;
  while (!watches_.empty() && watches_.begin()->first <= step.now) {
    Task& task = *watches_.begin()->second;
    if (task.terms.deadline == watches_.begin()->first) {
      Settle(task, Outcome::kTimedOut, step);
    } else if (task.state_ == State::kQueued) {
      Reject(task, RejectReason::kQueueWait, step);
    } else {  // It has a slot, so only its deadline is left to watch.
      Unwatch(task);
      Watch(task, task.terms.deadline, step);
    }
  }
  if (!watches_.empty()) AlarmBy(watches_.begin()->first, step);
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
  ReturnReserve(step);
  while (!lobby_.empty()) Reject(lobby_.FirstAfter(0), RejectReason::kShutdown, step);
  while (options_.paused && queue_.size() > 0) {
    Reject(*queue_.oldest(), RejectReason::kShutdown, step);
  }
}

void PoolCore::Abort(Step& step) {
  Shutdown(step);
  while (Task* task = queue_.oldest()) Reject(*task, RejectReason::kShutdown, step);
  while (Task* task = ready_.front()) {
    task->terms.reserve ? Settle(*task, Outcome::kReturned, step)
                        : Reject(*task, RejectReason::kShutdown, step);
  }
  for (Slot& slot : slots_) {
    if (slot.task_ == nullptr) continue;
    Settle(*slot.task_, slot.task_->terms.reserve ? Outcome::kReturned : Outcome::kAborted, step);
  }
}

}  // namespace sluice
