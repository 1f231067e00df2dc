#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <stop_token>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "pools/mutex.h"
#include "server/handlers/worker_process.h"
#include "server/process/poll.h"

namespace sluice {

// Keeps the workers of one category. Its thread starts them, hears their hello, passes on what they
// print, and sees them out. Pool threads borrow them, most recently used first, so that the ones
// which are not needed stay idle and retire.
class WorkerKeeper {
 public:
  struct Worker {
    std::unique_ptr<WorkerProcess> process;
    int nice = 0;
    TimePoint born;
    TimePoint measured;     // When its borrower last looked at its CPU time and memory.
    int64_t hand_offs = 0;  // Since then.

   private:
    friend class WorkerKeeper;
    enum class Stage : uint8_t { kStarting, kServing, kLeaving, kGone };

    // The keeper's thread alone uses these two.
    Stage stage_ = Stage::kStarting;
    TimePoint due_ = kNever;  // When it is killed, unless it has left this stage.
    // The keeper's mutex guards these two.
    TimePoint idle_since_;
    bool exited_ = false;
  };

  // Why no worker can be had.
  struct Failure {
    std::string cause;
    std::string last_words;
  };

  // `abort` has every worker leave. `watchdog` must outlive the keeper.
  WorkerKeeper(std::string category, WorkerConfig config, size_t max_body, Watchdog& watchdog,
               Bell bell, const std::stop_token& abort);
  // Dismisses the workers, and waits for them. None may be borrowed.
  ~WorkerKeeper();

  void Follow(int most_workers, int nice);
  bool is_warm() const;

  // Waits for a worker while `wanted` holds. With none, `failure` says why.
  Worker* Borrow(absl::FunctionRef<bool()> wanted, Failure& failure);
  // A worker that is `spent`, or has ended, is replaced.
  void GiveBack(Worker& worker, TimePoint now, bool spent);

 private:
  using Stage = Worker::Stage;

  struct Waiter {
    Worker* worker = nullptr;
    std::condition_variable served;
  };

  // What one turn of the keeper's thread has to do.
  struct Plan {
    std::vector<Worker*> leaving;
    bool start_one = false;
    int nice = 0;
    bool stopping = false;
    TimePoint next = kNever;
  };

  int serving() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return borrowed_ + static_cast<int>(idle_.size());
  }
  int fewest() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return std::min(config_.min_workers, most_);
  }
  bool IsOutdated(const Worker& worker, TimePoint now) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void MakeAvailable(Worker& worker, TimePoint now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  void Stop();
  void Keep();
  Plan MakePlan(TimePoint now);
  void Start(int nice, TimePoint now);
  void Watch(TimePoint until);
  void HearHello(Worker& worker, bool exited, TimePoint now);
  static void SeeOut(Worker& worker, TimePoint now);
  void OnExit(Worker& worker);
  void BackOff(Failure failure, bool was_starting);

  const std::string category_;
  const WorkerConfig config_;
  const size_t max_body_;
  const int most_starting_;
  Watchdog& watchdog_;
  const Bell bell_;
  std::list<Worker> workers_;  // The keeper's thread alone changes it.

  mutable Mutex mutex_;
  int most_ ABSL_GUARDED_BY(mutex_) = 0;
  int nice_ ABSL_GUARDED_BY(mutex_) = 0;
  int starting_ ABSL_GUARDED_BY(mutex_) = 0;
  int borrowed_ ABSL_GUARDED_BY(mutex_) = 0;
  std::deque<Waiter*> waiters_ ABSL_GUARDED_BY(mutex_);
  std::vector<Worker*> idle_ ABSL_GUARDED_BY(mutex_);  // The longest idle is first.
  std::vector<Worker*> spent_ ABSL_GUARDED_BY(mutex_);
  Failure failure_ ABSL_GUARDED_BY(mutex_);
  Duration backoff_ ABSL_GUARDED_BY(mutex_){};  // 0 since a worker last did a job.
  TimePoint retry_at_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;

  std::stop_callback<std::function<void()>> on_abort_;
  std::thread thread_;
};

}  // namespace sluice
