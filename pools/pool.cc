#include "pools/pool.h"

#include <exception>
#include <utility>

namespace sluice {
namespace {

absl::Status StatusOf(Outcome outcome, const absl::Status& failure) {
  switch (outcome) {
    case Outcome::kFailed:
      return failure;
    case Outcome::kTimedOut:
      return absl::DeadlineExceededError("timed out");
    case Outcome::kAborted:
      return absl::AbortedError("aborted at shutdown");
    default:
      return absl::CancelledError(kOutcomeNames[Index(outcome)]);
  }
}

absl::Status Guard(auto work) noexcept {
  try {
    return work();
  } catch (const std::exception& error) {
    return absl::UnknownError(error.what());
  } catch (...) {
    return absl::UnknownError("the task threw something that is not a std::exception");
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<Pool>> Pool::Create(std::string name, const PoolOptions& options,
                                                   Timers& timers) {
  if (absl::Status status = options.Validate(); !status.ok()) return status;
  return std::unique_ptr<Pool>(new Pool(std::move(name), options, timers));
}

void Pool::Change(auto change) {
  Step step;
  step.now = clock_.Now();
  {
    Turn turn(lock_);
    change(core_, step);
    core_.Balance(step);
    if (core_.drained()) AnnounceIfTerminated(step);
  }
  CarryOut(step);
}

bool Pool::Terminated() {
  return core_.drained() && core_.crew().all_left() && releases_under_way_ == 0;
}

void Pool::AnnounceIfTerminated(Step& step) {
  if (!Terminated()) return;
  terminated_.notify_all();
  if (listener_) step.last_call = std::exchange(listener_, nullptr);
}

void Pool::CarryOut(Step& step) {
  if (step.summoned != nullptr && !step.summoned->Rouse()) {
    Turn turn(lock_);
    core_.OnThreadNotStarted(*step.summoned, step);
    AnnounceIfTerminated(step);
  }
  if (step.alarm != kNever) alarm_.FireBy(step.alarm);
  for (auto& call : step.calls) call();
  while (Task* task = step.leased.PopFront()) task->OnSlot(Lease(*task->slot_));
  while (Task* task = step.ended.PopFront()) {
    const ContextScope scope(std::move(task->context_));
    if (task->outcome_ == Outcome::kRejected) {
      step.rejection->reason = task->reject_reason_;
      task->OnRejection(*step.rejection);
    } else if (task->outcome_ != Outcome::kSucceeded) {
      task->OnFailure(StatusOf(task->outcome_, task->failure_));
    }
    task->OnAfter();
  }
  if (step.last_call) step.last_call();
}

absl::Status Pool::RunGuarded(Slot& slot) noexcept {
  return Guard([&] {
    const ContextScope scope(slot.task_->context_);
    return slot.task_->Run(slot);
  });
}

absl::Status Pool::RunGuarded(Batch& batch) noexcept {
  return Guard([&] {
    batch.task(0).terms.batcher->run(batch);
    return absl::OkStatus();
  });
}

void Pool::CaptureContext(std::span<Task* const> tasks) {
  if (const std::shared_ptr<Context> context = Context::Current()) {
    for (Task* task : tasks) task->context_ = context;
  }
}

Pool::Pool(std::string name, const PoolOptions& options, Timers& timers)
    : name_(std::move(name)),
      clock_(timers.clock()),
      direct_(options.type == PoolType::kDirect),
      fair_(options.fair),
      core_(*this, name_, options, intake_, [this](Crew::Worker& worker) { Work(worker); }),
      alarm_(timers, [this] { Change([](PoolCore& core, Step& step) { core.OnAlarm(step); }); }) {}

Pool::~Pool() {
  Shutdown();
  AwaitTermination();
}

void Pool::Submit(std::span<Task* const> tasks) {
  CaptureContext(tasks);
  if (intake_.Offer(tasks, clock_)) return;
  if (direct_) {
    for (Task* task : tasks) RunDirectly(*task);
    return;
  }
  Change([&](PoolCore& core, Step& step) {
    for (Task* task : tasks) core.Receive(*task, /*may_wait=*/false, step);
  });
}

void Pool::SubmitWhenRoom(std::span<Task* const> tasks, absl::AnyInvocable<void()> entered) {
  if (direct_) {
    Submit(tasks);
    return entered();
  }
  CaptureContext(tasks);
  Change(
      [&](PoolCore& core, Step& step) { core.ReceiveWhenRoom(tasks, std::move(entered), step); });
}

void Pool::Cancel(Task& task, Outcome outcome) {
  Change([&](PoolCore& core, Step& step) { core.Settle(task, outcome, step); });
}

bool Pool::Cancel(uint64_t id, std::optional<absl::string_view> owner) {
  bool found = false;
  Change([&](PoolCore& core, Step& step) {
    Task* task = core.Find(id);
    found = task != nullptr && (!owner || task->Label().owner == *owner);
    if (found) core.Settle(*task, Outcome::kCancelled, step);
  });
  return found;
}

void Pool::ReturnReserve() {
  Change([](PoolCore& core, Step& step) { core.ReturnReserve(step); });
}

absl::Status Pool::Reconfigure(const PoolOptions& options) {
  if (absl::Status status = options.Validate(); !status.ok()) return status;
  if (direct_ != (options.type == PoolType::kDirect)) {
    return absl::InvalidArgumentError("a pool cannot change to or from the type direct");
  }
  Change([&](PoolCore& core, Step& step) {
    fair_ = options.fair;
    core.Reconfigure(options, step);
  });
  return absl::OkStatus();
}

void Pool::Shutdown() {
  Change([](PoolCore& core, Step& step) { core.Shutdown(step); });
}

absl::Status Pool::Shutdown(absl::AnyInvocable<void()> listener) {
  {
    Turn turn(lock_);
    if (std::exchange(had_listener_, true)) {
      return absl::FailedPreconditionError("the pool was given a shutdown listener before");
    }
    listener_ = std::move(listener);
  }
  Shutdown();
  return absl::OkStatus();
}

void Pool::Abort() {
  Change([](PoolCore& core, Step& step) { core.Abort(step); });
}

bool Pool::AwaitTermination(TimePoint until) {
  Turn turn(lock_);
  while (!Terminated()) {
    if (Clock::Steady().Now() >= until) return false;
    if (until == kNever) {
      terminated_.wait(lock_);  // As in Mutex::Wait.
    } else {
      terminated_.wait_until(lock_, until);
    }
  }
  return true;
}

PoolSnapshot Pool::Snapshot() {
  Turn turn(lock_);
  return core_.Snapshot(clock_);
}

std::vector<TaskSnapshot> Pool::Tasks(uint64_t first_id, size_t limit) {
  Turn turn(lock_);
  return core_.Tasks(first_id, limit, clock_.Now());
}

std::vector<ThreadSnapshot> Pool::Threads() {
  Turn turn(lock_);
  return core_.Threads(clock_.Now());
}

// Each turn takes the lock once and reads the clock once, to end one task and start the next.
void Pool::Work(Crew::Worker& worker) {
  Slot* slot = nullptr;
  absl::Status status;
  Batch batch(*this, worker);
  bool outdated = false;
  do {
    Change([&](PoolCore& core, Step& step) {
      if (slot == nullptr) {
        core.crew().Arrive(worker);
      } else if (batch.members_.empty()) {
        core.Finish(*slot, std::move(status), step);
      } else {
        core.FinishBatch(batch, status, step);
      }
      outdated = core.crew().DismissIfOutdated(worker);
      worker.slot = slot = outdated ? nullptr : core.StartNext(step);
      if (slot == nullptr && !outdated) core.crew().Rest(worker, step.now);
      if (slot != nullptr && slot->task_->terms.batcher != nullptr) core.Gather(*slot, batch, step);
    });
    if (slot != nullptr) status = batch.members_.empty() ? RunGuarded(*slot) : RunGuarded(batch);
  } while (slot != nullptr || (!outdated && worker.Sleep()));

  Step step;
  std::optional<pthread_t> earlier;
  {
    Turn turn(lock_);
    earlier = core_.crew().Leave(worker);
    AnnounceIfTerminated(step);
  }
  Crew::Join(earlier);
  if (step.last_call) step.last_call();
}

void Pool::RunDirectly(Task& task) {
  Slot* slot = nullptr;
  Change([&](PoolCore& core, Step& step) {
    core.Receive(task, /*may_wait=*/false, step);
    slot = core.StartNext(step);
  });
  if (slot == nullptr) return;
  absl::Status status = RunGuarded(*slot);
  Change([&](PoolCore& core, Step& step) { core.Finish(*slot, std::move(status), step); });
}

void Pool::Release(Slot& slot, absl::Status status) {
  // The count keeps the destructor waiting while this thread, which is not ours, is in here.
  {
    Turn turn(lock_);
    ++releases_under_way_;
  }
  Change([&](PoolCore& core, Step& step) { core.Finish(slot, std::move(status), step); });
  Step step;
  {
    Turn turn(lock_);
    --releases_under_way_;
    AnnounceIfTerminated(step);
  }
  if (step.last_call) step.last_call();
}

void Batch::Flush() {
  if (completed_.empty() || completed_.size() == unended_) return;
  pool_.Change([this](PoolCore& core, Step& step) { core.EndCompleted(*this, step); });
}

Lease Slot::Keep() {
  Turn turn(pool_.lock_);
  ++holders_;
  return Lease(*this);
}

Lease::~Lease() {
  if (slot_ != nullptr) std::move(*this).Release(absl::UnknownError("its lease was dropped"));
}

void Lease::Release(absl::Status status) && {
  Slot& slot = *std::exchange(slot_, nullptr);
  slot.pool_.Release(slot, std::move(status));
}

}  // namespace sluice
