#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/any_invocable.h"
#include "pools/crew.h"
#include "pools/intake.h"
#include "pools/ledger.h"
#include "pools/pool_options.h"
#include "pools/slot.h"
#include "pools/snapshot.h"
#include "pools/task.h"
#include "pools/task_queue.h"

namespace sluice {

// One change to a pool: the time at which it happens, and what it leaves to be done once the
// pool's lock is released.
struct Step {
  TimePoint now;
  Crew::Worker* summoned = nullptr;
  TimePoint alarm = kNever;
  Task::Line ended;
  std::optional<Rejection> rejection;  // The pool's state, if `ended` holds a refused task.
  std::vector<absl::AnyInvocable<void()>> calls;
};

// The rules of a pool, as a state machine that never blocks and never calls out. Pool puts it
// behind a lock and carries out its steps. A task moves only forward, and may end from anywhere:
//
//   new -> outside -> queued -> ready -> running -> stopping -> ended
class PoolCore {
 public:
  PoolCore(Pool& pool, const std::string& name, const PoolOptions& options, Intake& intake,
           Crew::Work work)
      : pool_(pool),
        name_(name),
        intake_(intake),
        options_(options),
        crew_(name, std::move(work)) {}

  Crew& crew() { return crew_; }
  // Shut down, with no task left.
  bool drained() const { return shut_down_ && running_ == 0 && queue_.size() == 0; }
  PoolSnapshot Snapshot(const Clock& clock);

  void Receive(Task& task, bool may_wait, Step& step);
  void ReceiveWhenRoom(std::span<Task* const> tasks, absl::AnyInvocable<void()> entered,
                       Step& step);
  // Gives the calling thread the next task that has a slot. Null if there is none.
  Slot* StartNext(Step& step);
  // Called when Run returns and when a lease is released. The later of the two ends the task.
  void Finish(Slot& slot, absl::Status&& status, Step& step);
  // The one way in which a task ends, from any state. The first outcome stands. A running task is
  // only told to stop: it ends, with that outcome, when its slot is let go.
  void Settle(Task& task, Outcome outcome, Step& step);

  void Reconfigure(const PoolOptions& options);
  void OnAlarm(Step& step);
  void OnThreadNotStarted(Crew::Worker& worker, Step& step);
  void Shutdown(Step& step);
  void Abort(Step& step);

  // Ends every step: fills free slots, and summons or dismisses threads.
  void Balance(Step& step) {
    Refill(step);
    Staff(step);
    if (!intake_open_) OpenIntake();
  }

 private:
  using State = Task::State;

  bool CanStart(const Task& task) const;
  std::optional<RejectReason> Obstacle(const Task& task) const;
  void CloseIntake();
  void OpenIntake();
  void Admit(Task& task);
  void GrantSlot(Task& task);
  void LeaveOutside(Task& task, Step& step);
  void Refill(Step& step);
  void Staff(Step& step);
  void Reject(Task& task, RejectReason reason, Step& step);
  void TellToStop(Task& task, Outcome outcome, Step& step);
  void Vacate(Slot& slot);
  void ForgetDeadline(Task& task);
  void AlarmBy(TimePoint time, Step& step);

  Pool& pool_;
  const std::string& name_;
  Intake& intake_;

  int running_ = 0;  // Slots in use, by ready tasks too.
  bool shut_down_ = false;
  bool intake_open_ = false;
  Task::Line ready_;
  TaskQueue queue_;
  Ledger ledger_;
  PoolOptions options_;
  Task::Line outside_;
  absl::flat_hash_map<const Task*, absl::AnyInvocable<void()>> on_entry_;
  std::multimap<TimePoint, Task*> deadlines_;  // Of tasks that have not started.
  std::deque<Slot> slots_;
  std::vector<Slot*> spare_slots_;
  double added_cpu_seconds_ = 0;
  // One alarm serves every deadline, timeout and keep-alive. It is moved only to an earlier time,
  // so a task whose timeout is later than the alarm costs one comparison.
  TimePoint alarm_ = kNever;
  Crew crew_;
};

}  // namespace sluice
