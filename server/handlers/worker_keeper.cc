#include "server/handlers/worker_keeper.h"

#include <pthread.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "pools/machine.h"
#include "server/base/log.h"
#include "server/base/units.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr Duration kTimeToLeave = 1s;
constexpr Duration kFirstBackoff = 100ms;
constexpr Duration kLongestBackoff = 10s;
constexpr Duration kWantedCheckInterval = 20ms;
// A burst of short jobs is often over before a worker for each thread could start.
constexpr int kFewestStartsAtOnce = 4;

TimePoint Now() { return Clock::Steady().Now(); }

}  // namespace

WorkerKeeper::WorkerKeeper(std::string category, WorkerConfig config, size_t max_body,
                           Watchdog& watchdog, Bell bell, const std::stop_token& abort)
    : category_(std::move(category)),
      config_(std::move(config)),
      max_body_(max_body),
      most_starting_(std::max(kFewestStartsAtOnce, AvailableProcessors())),
      watchdog_(watchdog),
      bell_(std::move(bell)),
      on_abort_(abort, [this] { Stop(); }),
      thread_([this] { Keep(); }) {
  pthread_setname_np(thread_.native_handle(), "worker-keeper");
}

WorkerKeeper::~WorkerKeeper() {
  Stop();
  thread_.join();
}

void WorkerKeeper::Stop() {
  MutexLock lock(mutex_);
  stopping_ = true;
  bell_.Ring();
}

void WorkerKeeper::Follow(int most_workers, int nice) {
  MutexLock lock(mutex_);
  most_ = most_workers;
  nice_ = nice;
  bell_.Ring();
}

bool WorkerKeeper::is_warm() const {
  MutexLock lock(mutex_);
  return serving() >= fewest();
}

WorkerKeeper::Worker* WorkerKeeper::Borrow(absl::FunctionRef<bool()> wanted, Failure& failure) {
  MutexLock lock(mutex_);
  if (!idle_.empty()) {
    ++borrowed_;
    Worker* worker = idle_.back();
    idle_.pop_back();
    return worker;
  }
  Waiter waiter;
  waiters_.push_back(&waiter);
  bell_.Ring();
  while (waiter.worker == nullptr) {
    const TimePoint now = Now();
    const bool backing_off = now < retry_at_;
    if (!wanted() || stopping_ || (backing_off && borrowed_ + starting_ == 0)) {
      std::erase(waiters_, &waiter);
      failure = backing_off ? failure_ : Failure{"no worker had said hello on descriptor 3 yet"};
      break;
    }
    mutex_.Wait(waiter.served, now + kWantedCheckInterval);
  }
  return waiter.worker;
}

void WorkerKeeper::MakeAvailable(Worker& worker, TimePoint now) {
  worker.idle_since_ = now;
  if (waiters_.empty()) return idle_.push_back(&worker);
  ++borrowed_;
  waiters_.front()->worker = &worker;
  waiters_.front()->served.notify_one();
  waiters_.pop_front();
}

bool WorkerKeeper::IsOutdated(const Worker& worker, TimePoint now) const {
  return stopping_ || worker.exited_ || worker.nice != nice_ ||
         now >= After(worker.born, config_.max_age);
}

void WorkerKeeper::GiveBack(Worker& worker, TimePoint now, bool spent) {
  const bool ended = worker.process->has_ended();
  MutexLock lock(mutex_);
  --borrowed_;
  if (!ended) backoff_ = {};
  if (spent || ended || IsOutdated(worker, now) || serving() >= std::max(1, most_)) {
    spent_.push_back(&worker);
    return bell_.Ring();
  }
  MakeAvailable(worker, now);
}

void WorkerKeeper::Keep() {
  while (true) {
    const TimePoint now = Now();
    const Plan plan = MakePlan(now);
    for (Worker* worker : plan.leaving) SeeOut(*worker, now);
    for (Worker& worker : workers_) {
      if (plan.stopping && worker.stage_ == Stage::kStarting) SeeOut(worker, now);
    }
    const bool some_left = std::erase_if(workers_, [](const Worker& worker) {
                             return worker.stage_ == Stage::kGone;
                           }) > 0;
    if (plan.stopping && workers_.empty()) return;
    if (plan.start_one) Start(plan.nice, now);
    Watch(plan.start_one || some_left ? now : plan.next);
  }
}

WorkerKeeper::Plan WorkerKeeper::MakePlan(TimePoint now) {
  MutexLock lock(mutex_);
  Plan plan{.leaving = std::exchange(spent_, {}), .nice = nice_, .stopping = stopping_};
  const int most = std::max(1, most_);
  int count = serving();
  std::erase_if(idle_, [&](Worker* worker) ABSL_NO_THREAD_SAFETY_ANALYSIS {
    const TimePoint retire_at =
        count > fewest() ? After(worker->idle_since_, config_.idle_timeout) : kNever;
    if (!IsOutdated(*worker, now) && count <= most && now < retire_at) {
      plan.next = std::min({plan.next, retire_at, After(worker->born, config_.max_age)});
      return false;
    }
    plan.leaving.push_back(worker);
    --count;
    return true;
  });
  // A borrowed worker comes back without a ring.
  if (borrowed_ > 0) {
    plan.next = std::min(plan.next, After(now, std::min(config_.idle_timeout, config_.max_age)));
  }

  // Those that are leaving still hold their memory, so they count towards the most.
  const bool short_of_workers =
      count + starting_ < std::max<int64_t>(fewest(), borrowed_ + std::ssize(waiters_));
  if (stopping_ || !short_of_workers || std::ssize(workers_) >= most) return plan;
  if (now < retry_at_) {
    plan.next = std::min(plan.next, retry_at_);
  } else if (starting_ < (backoff_ == Duration::zero() ? most_starting_ : 1)) {
    plan.start_one = true;
    ++starting_;
  }
  return plan;
}

void WorkerKeeper::Start(int nice, TimePoint now) {
  auto process = WorkerProcess::Spawn(watchdog_, config_.command, category_, nice, max_body_);
  if (!process.ok()) {
    return BackOff({std::string(process.status().message())}, /*was_starting=*/true);
  }
  Worker& worker = workers_.emplace_back();
  worker.process = *std::move(process);
  worker.nice = nice;
  worker.due_ = After(now, config_.start_timeout);
}

void WorkerKeeper::Watch(TimePoint until) {
  enum { kOutput, kErrors, kExit, kSocket, kEach };
  std::vector<pollfd> events;
  for (Worker& worker : workers_) {
    WorkerProcess& process = *worker.process;
    // Only this thread sets `exited_`, so it may read it without the lock.
    events.push_back({process.output().descriptor(), POLLIN});
    events.push_back({process.errors().descriptor(), POLLIN});
    events.push_back(
        {worker.exited_ && worker.stage_ == Stage::kServing ? -1 : process.exit_descriptor(),
         POLLIN});
    events.push_back(
        {worker.stage_ == Stage::kStarting && !process.at_end() ? process.socket() : -1, POLLIN});
    until = std::min(until, worker.due_);
  }
  events.push_back({bell_.descriptor(), POLLIN});
  PollUntil(events, until);
  bell_.Silence();

  const TimePoint now = Now();
  const pollfd* event = events.data();
  for (Worker& worker : workers_) {
    const bool exited = event[kExit].revents != 0;
    if (event[kOutput].revents != 0) worker.process->output().Drain();
    if (event[kErrors].revents != 0) worker.process->errors().Drain();
    if (worker.stage_ == Stage::kStarting) {
      if (exited || event[kSocket].revents != 0 || now >= worker.due_) {
        HearHello(worker, exited, now);
      }
    } else if (worker.stage_ == Stage::kServing) {
      if (exited) OnExit(worker);
    } else if (exited || now >= worker.due_) {
      worker.process->End(Duration::zero());
      worker.stage_ = Stage::kGone;
    }
    event += kEach;
  }
}

void WorkerKeeper::HearHello(Worker& worker, bool exited, TimePoint now) {
  WorkerProcess& process = *worker.process;
  process.Receive(/*block=*/false);
  Frame frame;
  const bool heard = !exited && process.reader().Next(frame);
  if (heard && frame.kind == FrameKind::kHello && frame.id == kWorkerProtocolVersion) {
    worker.stage_ = Stage::kServing;
    worker.due_ = kNever;
    worker.born = now;
    MutexLock lock(mutex_);
    --starting_;
    return MakeAvailable(worker, now);
  }

  std::string fault = process.reader().fault();
  if (heard && frame.kind == FrameKind::kHello) {
    fault = absl::StrCat("speaks version ", frame.id, " of the protocol, and the server speaks ",
                         kWorkerProtocolVersion);
  } else if (heard) {
    fault = "began with a frame that is not a hello";
  } else if (fault.empty() && !exited) {
    if (now < worker.due_) return;
    fault = absl::StrCat("said no hello on descriptor 3 within the start_timeout of ",
                         FormatDuration(config_.start_timeout));
  }
  WorkerProcess::Ending ending = process.End(Duration::zero());
  worker.stage_ = Stage::kGone;
  BackOff({"the worker could not start: it " + (fault.empty() ? ending.how : fault),
           std::move(ending.last_words)},
          /*was_starting=*/true);
}

void WorkerKeeper::SeeOut(Worker& worker, TimePoint now) {
  worker.stage_ = worker.process->has_ended() ? Stage::kGone : Stage::kLeaving;
  worker.due_ = now + kTimeToLeave;
  worker.process->Dismiss();
}

void WorkerKeeper::OnExit(Worker& worker) {
  {
    MutexLock lock(mutex_);
    worker.exited_ = true;
    if (std::erase(idle_, &worker) == 0) return;  // Its borrower will find out.
  }
  WorkerProcess::Ending ending = worker.process->End(Duration::zero());
  worker.stage_ = Stage::kGone;
  const std::string cause = absl::StrCat("the worker ", ending.how, " while it was idle");
  if (worker.process->jobs() == 0) {
    return BackOff({cause, std::move(ending.last_words)}, /*was_starting=*/false);
  }
  Log(LogLevel::kInfo, "a worker has ended", {{"category", category_}, {"cause", cause}});
}

void WorkerKeeper::BackOff(Failure failure, bool was_starting) {
  Log(LogLevel::kWarning, "a worker has ended",
      {{"category", category_}, {"cause", failure.cause}});
  const TimePoint now = Now();
  MutexLock lock(mutex_);
  if (was_starting) --starting_;
  // Workers that fail together count as one failure.
  if (now >= retry_at_) backoff_ = std::clamp(2 * backoff_, kFirstBackoff, kLongestBackoff);
  retry_at_ = now + backoff_;
  failure_ = std::move(failure);
}

}  // namespace sluice
