#include "pools/crew.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace sluice {
namespace {

constexpr size_t kLongestThreadName = 15;  // Linux's limit.

thread_local int nice_of_this_thread = 0;

double ReadCpuSeconds(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return Seconds(std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec));
}

}  // namespace

bool Crew::Worker::Rouse() {
  if (!needs_thread_) return sem_post(&wakeup_) == 0;
  pthread_t thread{};
  return pthread_create(&thread, nullptr, &Main, this) == 0;
}

bool Crew::Worker::Sleep() {
  while (sem_wait(&wakeup_) != 0) continue;  // Interrupted by a signal.
  return !dismissed_;
}

void* Crew::Worker::Main(void* worker) {
  Worker& self = *static_cast<Worker*>(worker);
  const std::string suffix = absl::StrCat("#", self.number_);
  const std::string name = self.crew_.name_.substr(0, kLongestThreadName - suffix.size()) + suffix;
  pthread_setname_np(pthread_self(), name.c_str());
  self.system_id_ = gettid();
  nice_of_this_thread = self.nice_;
  if (self.nice_ != 0) {
    setpriority(PRIO_PROCESS, self.system_id_, getpriority(PRIO_PROCESS, getpid()) + self.nice_);
  }
  self.crew_.work_(self);
  return nullptr;
}

double Crew::CpuSeconds() const {
  double seconds = cpu_seconds_of_leavers_;
  for (const Worker& worker : workers_) {
    if (worker.cpu_clock_) seconds += ReadCpuSeconds(*worker.cpu_clock_);
  }
  return seconds;
}

bool Crew::CanSummonFromHere() const {
  return summoning_ || !idle_.empty() || nice_of_this_thread <= nice_;
}

Crew::Worker* Crew::Summon() {
  if (summoning_) return nullptr;
  summoning_ = true;
  if (Worker* worker = idle_.back()) {
    idle_.Remove(*worker);
    --idle_count_;
    return worker;
  }
  ++size_;
  if (vacant_.empty()) {
    vacant_.push_back(&workers_.emplace_back(*this, static_cast<int>(workers_.size()) + 1));
  }
  Worker* worker = vacant_.back();
  vacant_.pop_back();
  worker->nice_ = nice_;
  return worker;
}

void Crew::Arrive(Worker& worker) {
  summoning_ = false;
  if (!std::exchange(worker.needs_thread_, false)) return;
  pthread_getcpuclockid(pthread_self(), &worker.cpu_clock_.emplace());
  largest_ = std::max(largest_, size_);
}

void Crew::FailedToStart(Worker& worker) {
  summoning_ = false;
  --size_;
  vacant_.push_back(&worker);
}

void Crew::Rest(Worker& worker, TimePoint now) {
  worker.idle_since_ = now;
  idle_.PushBack(worker);
  ++idle_count_;
}

Crew::Worker& Crew::DismissLongestIdle() {
  Worker& worker = *idle_.PopFront();
  --idle_count_;
  --size_;
  worker.dismissed_ = true;
  return worker;
}

std::optional<pthread_t> Crew::Leave(Worker& worker) {
  cpu_seconds_of_leavers_ += ReadCpuSeconds(CLOCK_THREAD_CPUTIME_ID);
  worker.cpu_clock_.reset();
  worker.needs_thread_ = true;
  worker.dismissed_ = false;
  vacant_.push_back(&worker);
  return std::exchange(last_to_leave_, pthread_self());
}

void Crew::Join(std::optional<pthread_t> thread) {
  if (thread) pthread_join(*thread, nullptr);
}

}  // namespace sluice
