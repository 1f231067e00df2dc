#include "pools/pool.h"

#include <exception>
#include <utility>

namespace sluice {
namespace {

absl::Status RunGuarded(Task& task, Slot& slot) noexcept {
  try {
    return task.Run(slot);
  } catch (const std::exception& error) {
    return absl::UnknownError(error.what());
  } catch (...) {
    return absl::UnknownError("the task threw something that is not a std::exception");
  }
}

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
    if (core_.drained()) terminated_.notify_all();
  }
  CarryOut(step);
}

void Pool::CarryOut(Step& step) {
  if (step.summoned != nullptr && !step.summoned->Rouse()) {
    Turn turn(lock_);
    core_.OnThreadNotStarted(*step.summoned, step);
    terminated_.notify_all();
  }
  if (step.alarm != kNever) alarm_.FireBy(step.alarm);
  for (auto& call : step.calls) call();
  while (Task* task = step.ended.PopFront()) {
    if (task->outcome_ == Outcome::kRejected) {
      step.rejection->reason = task->reject_reason_;
      task->OnRejection(*step.rejection);
    } else if (task->outcome_ != Outcome::kSucceeded) {
      task->OnFailure(StatusOf(task->outcome_, task->failure_));
    }
    task->OnAfter();
  }
}

Pool::Pool(std::string name, const PoolOptions& options, Timers& timers)
    : name_(std::move(name)),
      clock_(timers.clock()),
      direct_(options.type == PoolType::kDirect),
      core_(*this, name_, options, intake_, [this](Crew::Worker& worker) { Work(worker); }),
      alarm_(timers, [this] { Change([](PoolCore& core, Step& step) { core.OnAlarm(step); }); }) {}

Pool::~Pool() {
  Shutdown();
  AwaitTermination();
}

void Pool::Submit(std::span<Task* const> tasks) {
  if (tasks.size() == 1 && intake_.Offer(*tasks.front(), clock_)) return;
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
  Change(
      [&](PoolCore& core, Step& step) { core.ReceiveWhenRoom(tasks, std::move(entered), step); });
}

void Pool::Cancel(Task& task, Outcome outcome) {
  Change([&](PoolCore& core, Step& step) { core.Settle(task, outcome, step); });
}

absl::Status Pool::Reconfigure(const PoolOptions& options) {
  if (absl::Status status = options.Validate(); !status.ok()) return status;
  if (direct_ != (options.type == PoolType::kDirect)) {
    return absl::InvalidArgumentError("a pool cannot change to or from the type direct");
  }
  Change([&](PoolCore& core, Step&) { core.Reconfigure(options); });
  return absl::OkStatus();
}

void Pool::Shutdown() {
  Change([](PoolCore& core, Step& step) { core.Shutdown(step); });
}

void Pool::Abort() {
  Change([](PoolCore& core, Step& step) { core.Abort(step); });
}

bool Pool::AwaitTermination(TimePoint until) {
  Turn turn(lock_);
  while (!core_.drained() || !core_.crew().all_left() || releases_under_way_ > 0) {
    if (Clock::Steady().Now() >= until) return false;
    terminated_.wait_until(lock_, until);
  }
  return true;
}

PoolSnapshot Pool::Snapshot() {
  Turn turn(lock_);
  return core_.Snapshot(clock_);
}

// Each turn takes the lock once and reads the clock once, to end one task and start the next.
void Pool::Work(Crew::Worker& worker) {
  Slot* slot = nullptr;
  absl::Status status;
  do {
    Change([&](PoolCore& core, Step& step) {
      if (slot == nullptr) {
        core.crew().Arrive(worker);
      } else {
        core.Finish(*slot, std::move(status), step);
      }
      slot = core.StartNext(step);
      if (slot == nullptr) core.crew().Rest(worker, step.now);
    });
    if (slot != nullptr) status = RunGuarded(*slot->task_, *slot);
  } while (slot != nullptr || worker.Sleep());

  std::optional<pthread_t> earlier;
  {
    Turn turn(lock_);
    earlier = core_.crew().Leave(worker);
    terminated_.notify_all();
  }
  Crew::Join(earlier);
}

void Pool::RunDirectly(Task& task) {
  Slot* slot = nullptr;
  Change([&](PoolCore& core, Step& step) {
    core.Receive(task, /*may_wait=*/false, step);
    slot = core.StartNext(step);
  });
  if (slot == nullptr) return;
  absl::Status status = RunGuarded(task, *slot);
  Change([&](PoolCore& core, Step& step) { core.Finish(*slot, std::move(status), step); });
}

void Pool::Release(Slot& slot, absl::Status status) {
  // The count keeps the destructor waiting while this thread, which is not ours, is in here.
  {
    Turn turn(lock_);
    ++releases_under_way_;
  }
  Change([&](PoolCore& core, Step& step) { core.Finish(slot, std::move(status), step); });
  Turn turn(lock_);
  --releases_under_way_;
  if (core_.drained()) terminated_.notify_all();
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
