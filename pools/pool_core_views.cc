#include <algorithm>

#include "pools/pool_core.h"

namespace sluice {
namespace {

Duration Since(TimePoint time, TimePoint now) { return std::max(Duration::zero(), now - time); }

}  // namespace

PoolSnapshot PoolCore::Snapshot(const Clock& clock) {
  CloseIntake();
  const TimePoint now = clock.Now();
  PoolSnapshot snapshot{.name = name_,
                        .options = options_,
                        .totals = ledger_.totals(),
                        .cpu_seconds = crew_.CpuSeconds() + added_cpu_seconds_,
                        .queue_depth = queue_.size(),
                        .queue_size = admission_.queue_size(),
                        .waiting_for_room = lobby_.size(),
                        .queued_bytes = queue_.bytes(),
                        .running = running_ + riders_,
                        .threads = crew_.size(),
                        .active_threads = crew_.active(),
                        .largest_threads = crew_.largest()};
  if (const Task* oldest = queue_.oldest()) snapshot.oldest_queued = Since(oldest->submitted_, now);
  double still_running = 0;
  for (const Slot& slot : slots_) {
    if (slot.task_ == nullptr) continue;
    const Duration age = Since(slot.task_->started_, now);
    snapshot.oldest_running = std::max(snapshot.oldest_running, age);
    if (slot.task_->stands_for_ > 0) still_running += Seconds(age);
  }
  snapshot.busy_seconds = ledger_.BusySeconds(still_running);
  return snapshot;
}

std::vector<TaskSnapshot> PoolCore::Tasks(uint64_t first_id, size_t limit, TimePoint now) {
  const auto by_id = [](const Task* a, const Task* b) { return a->terms.id < b->terms.id; };
  std::vector<const Task*> lowest;  // A heap.
  ForEachTask([&](const Task& task) {
    if (task.terms.id < first_id || limit == 0) return;
    if (lowest.size() == limit) {
      if (!by_id(&task, lowest.front())) return;
      std::pop_heap(lowest.begin(), lowest.end(), by_id);
      lowest.pop_back();
    }
    lowest.push_back(&task);
    std::push_heap(lowest.begin(), lowest.end(), by_id);
  });
  std::sort_heap(lowest.begin(), lowest.end(), by_id);
  std::vector<TaskSnapshot> tasks;
  tasks.reserve(lowest.size());
  for (const Task* task : lowest) tasks.push_back(Describe(*task, now));
  return tasks;
}

std::vector<ThreadSnapshot> PoolCore::Threads(TimePoint now) const {
  std::vector<ThreadSnapshot> threads;
  crew_.ForEach([&](int number, int system_id, const Slot* slot) {
    threads.push_back({number, system_id});
    if (slot != nullptr) threads.back().task = Describe(*slot->task_, now);
  });
  return threads;
}

Task* PoolCore::Find(uint64_t id) {
  Task* found = nullptr;
  ForEachTask([&](Task& task) {
    if (task.terms.id == id) found = &task;
  });
  return found;
}

TaskSnapshot PoolCore::Describe(const Task& task, TimePoint now) {
  using Shown = TaskSnapshot::State;
  Shown state = Shown::kRunning;
  if (task.state_ == State::kOutside) state = Shown::kWaitingForRoom;
  if (task.state_ == State::kQueued || task.state_ == State::kInReserve) state = Shown::kQueued;
  if (task.state_ == State::kStopping) state = Shown::kStopping;
  return {.id = task.terms.id,
          .label = task.Label(),
          .state = state,
          .priority = task.terms.priority,
          .age = Since(task.submitted_, now),
          .run_time = task.started() ? Since(task.started_, now) : Duration::zero()};
}

void PoolCore::ForEachTask(absl::FunctionRef<void(Task&)> visit) {
  CloseIntake();
  for (Slot& slot : slots_) {
    if (slot.task_ != nullptr) visit(*slot.task_);
  }
  for (Task* task = ready_.front(); task != nullptr; task = Task::Line::Next(*task)) visit(*task);
  for (const TaskQueue* queue : {&queue_, &reserve_}) {
    for (Task* task = queue->oldest(); task != nullptr; task = Task::Arrivals::Next(*task)) {
      visit(*task);
    }
  }
  lobby_.ForEach(visit);
}

// Rank 0 is the task that has run longest.
Duration PoolCore::AgeOfRunning(int rank, TimePoint now) const {
  std::vector<TimePoint> starts;
  for (const Slot& slot : slots_) {
    if (slot.task_ != nullptr && slot.task_->stands_for_ > 0) {
      starts.push_back(slot.task_->started_);
    }
  }
  if (rank >= std::ssize(starts)) return Duration::zero();
  std::nth_element(starts.begin(), starts.begin() + rank, starts.end());
  return Since(starts[rank], now);
}

}  // namespace sluice
