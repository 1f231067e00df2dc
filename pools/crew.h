#pragma once

#include <pthread.h>
#include <semaphore.h>

#include <algorithm>
#include <ctime>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "pools/clock.h"
#include "pools/list.h"

namespace sluice {

class Slot;

// The threads of one pool. The pool's lock guards it, except where a method says otherwise.
//
// Only one thread is woken at a time, and it is the one that went idle last. If work is left
// when that thread arrives, it summons the next. A wake-up costs microseconds, which is more than
// many tasks do, so a burst of short tasks is served by few, warm threads, and the others stay
// idle long enough to retire. The price is that N long tasks start one wake-up apart.
class Crew {
 public:
  class Worker {
   public:
    Worker(Crew& crew, int number) : crew_(crew), number_(number) { sem_init(&wakeup_, 0, 0); }
    ~Worker() { sem_destroy(&wakeup_); }

    // Without the lock: wakes the thread, or starts it. False if it cannot be started.
    bool Rouse();
    // Without the lock, on its own thread: blocks until Rouse. False if it was dismissed.
    bool Sleep();

    const Slot* slot = nullptr;  // What it is running.

   private:
    friend class Crew;
    static void* Main(void* worker);

    Crew& crew_;
    const int number_;
    sem_t wakeup_{};
    int nice_ = 0;
    pid_t system_id_ = 0;
    bool needs_thread_ = true;
    bool dismissed_ = false;
    TimePoint idle_since_;
    std::optional<clockid_t> cpu_clock_;
    ListLinks<Worker> idle_links_;
  };

  // What each thread runs. It calls Arrive each time that it is summoned, and Leave at its end.
  using Work = absl::AnyInvocable<void(Worker&) const>;

  Crew(std::string name, Work work) : name_(std::move(name)), work_(std::move(work)) {}
  // Every thread must have left.
  ~Crew() { Join(last_to_leave_); }

  // Threads that have not been dismissed.
  int size() const { return size_; }
  int active() const { return size_ - idle_count_; }
  int largest() const { return std::max(largest_, size_); }
  bool all_left() const { return vacant_.size() == workers_.size(); }
  double CpuSeconds() const;
  // Calls `visit(number, system_id, slot)` for each thread.
  void ForEach(auto visit) const {
    for (const Worker& worker : workers_) {
      if (worker.cpu_clock_) visit(worker.number_, worker.system_id_, worker.slot);
    }
  }

  // A thread cannot lower its nice value without privilege, so a change replaces the threads.
  void set_nice(int nice) { nice_ = nice; }
  // For a thread that is between tasks. If true, it must Leave.
  bool DismissIfOutdated(const Worker& worker) {
    if (worker.nice_ != nice_) --size_;
    return worker.nice_ != nice_;
  }
  // False if Summon would have to start a thread, which would inherit too high a nice value from
  // the calling one.
  bool CanSummonFromHere() const;

  // The worker to Rouse, or null if one is on its way already.
  Worker* Summon();
  void Arrive(Worker& worker);
  void FailedToStart(Worker& worker);
  void Rest(Worker& worker, TimePoint now);

  // kNever if no thread is idle.
  TimePoint longest_idle_since() const {
    return idle_.empty() ? kNever : idle_.front()->idle_since_;
  }
  // Returns the worker, which must be roused so that it leaves.
  Worker& DismissLongestIdle();

  // On the worker's own thread. Returns the thread that left before it, for the caller to Join
  // without the lock. So one ended thread at most waits to be joined, and no resize ever blocks.
  [[nodiscard]] std::optional<pthread_t> Leave(Worker& worker);
  static void Join(std::optional<pthread_t> thread);

 private:
  const std::string name_;
  const Work work_;

  bool summoning_ = false;
  int nice_ = 0;
  int size_ = 0;
  int idle_count_ = 0;
  int largest_ = 0;
  List<Worker, &Worker::idle_links_> idle_;
  std::deque<Worker> workers_;
  std::vector<Worker*> vacant_;
  std::optional<pthread_t> last_to_leave_;
  double cpu_seconds_of_leavers_ = 0;
};

}  // namespace sluice
