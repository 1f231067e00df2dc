#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "pools/admission.h"
#include "pools/batch.h"
#include "pools/crew.h"
#include "pools/intake.h"
#include "pools/ledger.h"
#include "pools/lobby.h"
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
  Task::Line leased;  // Threadless tasks that have started.
  Task::Line ended;
  std::optional<Rejection> rejection;  // The pool's state, if `ended` holds a refused task.
  std::vector<absl::AnyInvocable<void()>> calls;  // Made before the tasks in `ended` are told.
  absl::AnyInvocable<void()> last_call;           // Made after.
};

// The rules of a pool, as a state machine that never blocks and never calls out. Pool puts it
// behind a lock and carries out its steps. A task moves only forward, and may end from anywhere:
//
//   new -> outside -> queued -> ready -> running -> stopping -> ended
class PoolCore {
 public:
  PoolCore(Pool& pool, const std::string& name, const PoolOptions& options, Intake& intake,
           Crew::Work work)
      : pool_(pool), name_(name), intake_(intake), options_(options), crew_(name, std::move(work)) {
    crew_.set_nice(options.nice);
  }

  Crew& crew() { return crew_; }
  // Shut down, with no task left.
  bool drained() const { return shut_down_ && running_ == 0 && queue_.size() == 0; }

  // These change nothing that can be seen. They are in pool_core_views.cc.
  PoolSnapshot Snapshot(const Clock& clock);
  std::vector<TaskSnapshot> Tasks(uint64_t first_id, size_t limit, TimePoint now);
  std::vector<ThreadSnapshot> Threads(TimePoint now) const;
  Task* Find(uint64_t id);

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

  // These are in pool_core_batches.cc. If others can go with the task that has just started in
  // `first`, Gather starts them and puts all in `batch`.
  void Gather(Slot& first, Batch& batch, Step& step);
  void EndCompleted(Batch& batch, Step& step);
  // Called when the Batcher's `run` returns. `thrown` is OK unless it threw.
  void FinishBatch(Batch& batch, const absl::Status& thrown, Step& step);

  void ReturnReserve(Step& step);
  void Reconfigure(const PoolOptions& options, Step& step);
  void OnAlarm(Step& step);
  void OnThreadNotStarted(Crew::Worker& worker, Step& step);
  void Shutdown(Step& step);
  void Abort(Step& step);

  // Ends every step: fills free slots, and summons or dismisses threads.
  void Balance(Step& step) {
    Refill(step);
    if (!ready_threadless_.empty()) StartThreadless(step);
    Staff(step);
    if (!intake_open_) OpenIntake();
  }

 private:
  using State = Task::State;

  static TaskSnapshot Describe(const Task& task, TimePoint now);
  void ForEachTask(absl::FunctionRef<void(Task&)> visit);
  Duration AgeOfRunning(int rank, TimePoint now) const;

  bool HasFreeSlot() const { return running_ < options_.concurrency() && !options_.paused; }
  bool CanStart(const Task& task) const;
  bool JudgesLateness(const Task& task) const;
  bool ArrivesTooLate(const Task& task, TimePoint now) const;
  std::optional<RejectReason> MakeRoom(const Task& task, Step& step);
  void CloseIntake();
  void OpenIntake();
  void Admit(Task& task);
  Task::Line& ReadyLine(const Task& task) {
    return task.terms.threadless ? ready_threadless_ : ready_;
  }
  TaskQueue& QueueOf(const Task& task) { return task.terms.reserve ? reserve_ : queue_; }
  void CountSlots(const Task& task, int change) {
    running_ += change;
    if (task.terms.reserve) lent_slots_ += change;
  }
  void Reserve(Task& task, Step& step);
  Task* PopInTurn();
  Task* Pop(TaskQueue& queue);
  void GrantSlot(Task& task);
  Task* PopReady(Task::Line& ready, Step& step);
  Slot& Start(Task& task, Step& step);
  void StartThreadless(Step& step);
  void LeaveLobby(Task& task, Step& step);
  void AdmitFromLobby(Step& step);
  void Refill(Step& step);
  void Staff(Step& step);
  void Reject(Task& task, RejectReason reason, Step& step);
  static void TellToStop(Task& task, Outcome outcome, Step& step);
  void Vacate(Slot& slot);
  void Watch(Task& task, TimePoint until, Step& step);
  void Unwatch(Task& task);
  void AlarmBy(TimePoint time, Step& step);

  Pool& pool_;
  const std::string& name_;
  Intake& intake_;

  int running_ = 0;     // Slots in use, by ready tasks too.
  int lent_slots_ = 0;  // Those of them that the reserve holds.
  int riders_ = 0;      // Running tasks that share a slot, less one for each batch.
  bool shut_down_ = false;
  bool intake_open_ = false;
  Task::Line ready_;
  Task::Line ready_threadless_;  // Empty between steps.
  TaskQueue queue_;
  TaskQueue reserve_;
  bool reserve_is_next_ = false;
  Ledger ledger_;
  PoolOptions options_;
  const Admission admission_{options_, queue_, ledger_.pace(), lent_slots_};
  Lobby lobby_;
  uint64_t last_lane_admitted_ = 0;  // From the lobby.
  // When each task that has not started reaches its deadline or `max_queue_wait`.
  std::multimap<TimePoint, Task*> watches_;
  std::deque<Slot> slots_;
  std::vector<Slot*> spare_slots_;
  double added_cpu_seconds_ = 0;
  // One alarm serves every deadline, timeout and keep-alive. It is moved only to an earlier time,
  // so a task whose timeout is later than the alarm costs one comparison.
  TimePoint alarm_ = kNever;
  Crew crew_;
};

}  // namespace sluice
