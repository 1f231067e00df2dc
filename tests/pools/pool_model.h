#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "pools/pool_options.h"
#include "pools/task_queue.h"

namespace sluice {

// What a pool should do, written to be plain and not fast. Tasks are numbered in arrival order.
class PoolModel {
 public:
  enum class Place { kOutside, kQueued, kRunning, kEnded };

  struct Entry {
    TaskTerms terms;
    Place place = Place::kOutside;
    std::optional<Outcome> outcome;  // On a running task: it has been told to stop.
    TimePoint expiry = kNever;
    bool started = false;
    std::optional<int> turn;  // When it became free to start. None while it waits for its key.
  };

  PoolModel(const PoolOptions& options, TimePoint now) : options_(options), now_(now) {}

  const std::vector<Entry>& tasks() const { return tasks_; }

  int64_t Count(Place place) const {
    return std::count_if(tasks_.begin(), tasks_.end(),
                         [&](const Entry& task) { return task.place == place; });
  }

  int64_t QueuedBytes() const {
    int64_t bytes = 0;
    for (const Entry& task : tasks_) bytes += task.place == Place::kQueued ? task.terms.bytes : 0;
    return bytes;
  }

  void Submit(const TaskTerms& terms, bool may_wait) {
    const bool line_outside = Count(Place::kOutside) > 0;
    Entry& task = tasks_.emplace_back(Entry{.terms = terms, .expiry = terms.deadline});
    if (line_outside ? terms.key == 0 && CanStart(task) : Fits(task)) {
      Admit(task);
    } else if (!may_wait) {
      End(task, Outcome::kRejected);
    }
  }

  void Cancel(size_t number) {
    Interrupt(tasks_[number], Outcome::kCancelled);
    Refill();
  }

  void Finish(size_t number, Outcome outcome) {
    End(tasks_[number], tasks_[number].outcome.value_or(outcome));
    Refill();
  }

  void Reconfigure(const PoolOptions& options) {
    options_ = options;
    Refill();
  }

  void Advance(Duration time) {
    now_ += time;
    std::vector<Entry*> expired;
    for (Entry& task : tasks_) {
      if (task.expiry <= now_) expired.push_back(&task);
    }
    std::stable_sort(expired.begin(), expired.end(),
                     [](Entry* a, Entry* b) { return a->expiry < b->expiry; });
    for (Entry* task : expired) Interrupt(*task, Outcome::kTimedOut);
    Refill();
  }

 private:
  bool KeyIsTaken(const Entry& task) const {
    return task.terms.key != 0 &&
           std::any_of(tasks_.begin(), tasks_.end(), [&](const Entry& other) {
             return other.terms.key == task.terms.key && other.turn && other.place != Place::kEnded;
           });
  }

  bool CanStart(const Entry& task) const {
    return Count(Place::kRunning) < options_.concurrency() && !KeyIsTaken(task);
  }

  bool Fits(const Entry& task) const {
    return CanStart(task) || (Count(Place::kQueued) < options_.queue_size &&
                              QueuedBytes() + task.terms.bytes <= options_.queue_bytes);
  }

  void Admit(Entry& task) {
    const bool can_start = CanStart(task);
    if (!KeyIsTaken(task)) task.turn = turns_++;
    task.place = Place::kQueued;
    if (can_start) Start(task);
  }

  void Start(Entry& task) {
    task.place = Place::kRunning;
    task.started = true;
    task.expiry = std::min(task.expiry, After(now_, task.terms.timeout));
  }

  void Interrupt(Entry& task, Outcome outcome) {
    if (task.outcome) return;
    if (task.place != Place::kRunning) return End(task, outcome);
    task.outcome = outcome;
  }

  void End(Entry& task, Outcome outcome) {
    task.place = Place::kEnded;
    task.outcome = outcome;
    for (Entry& other : tasks_) {
      if (other.place == Place::kQueued && !other.turn && !KeyIsTaken(other)) other.turn = turns_++;
    }
  }

  Entry* Next() {
    std::array<Entry*, 3> first{};
    for (Entry& task : tasks_) {
      if (task.place != Place::kQueued || !task.turn) continue;
      Entry*& best = first[Index(task.terms.priority)];
      if (best == nullptr || task.turn < best->turn) best = &task;
    }
    Entry* next = nullptr;
    for (size_t priority = 0; priority < first.size(); ++priority) {
      if (first[priority] == nullptr) continue;
      if (next == nullptr || ++passed_over_[priority] > TaskQueue::kPatience)
        next = first[priority];
    }
    if (next != nullptr) passed_over_[Index(next->terms.priority)] = 0;
    return next;
  }

  void Refill() {
    while (Count(Place::kRunning) < options_.concurrency()) {
      Entry* next = Next();
      if (next == nullptr) break;
      Start(*next);
    }
    for (Entry& task : tasks_) {
      if (task.place != Place::kOutside) continue;
      if (!Fits(task)) break;
      Admit(task);
    }
  }

  PoolOptions options_;
  TimePoint now_;
  std::vector<Entry> tasks_;
  int turns_ = 0;
  std::array<int, 3> passed_over_{};
};

}  // namespace sluice
