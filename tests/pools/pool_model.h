#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "pools/pool_options.h"
#include "pools/task_queue.h"

namespace sluice {

// What a pool should do, written to be plain and not fast. Tasks are numbered in arrival order.
class PoolModel {
 public:
  enum class Place { kOutside, kQueued, kRunning, kEnded };

  struct Entry {
    bool pinned() const { return terms.forced || patient || terms.key != 0; }

    TaskTerms terms;
    Place place = Place::kOutside;
    std::optional<Outcome> outcome;  // On a running task: it has been told to stop.
    TimePoint expiry = kNever;
    bool patient = false;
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

  // Call Refill after the last of a batch.
  void Submit(TaskTerms terms, bool may_wait) {
    if (!options_.fair) terms.lane = 0;
    const auto outside = [&](auto same) {
      return std::any_of(tasks_.begin(), tasks_.end(), [&](const Entry& other) {
        return other.place == Place::kOutside && same(other.terms);
      });
    };
    const bool line_outside = outside([&](auto& other) { return other.lane == terms.lane; });
    const bool key_outside =
        outside([&](auto& other) { return other.key != 0 && other.key == terms.key; });
    Entry& task =
        tasks_.emplace_back(Entry{.terms = terms, .expiry = terms.deadline, .patient = may_wait});
    if (!may_wait && !terms.forced) {
      task.expiry = std::min(task.expiry, After(now_, options_.max_queue_wait));
    }
    const bool passes = CanStart(task) || (terms.forced && !may_wait);
    if (!key_outside && (!line_outside || passes) && MakeRoom(task)) {
      Admit(task);
    } else if (!may_wait) {
      End(task, Outcome::kRejected);
    }
  }

  void Refill() {
    while (Count(Place::kRunning) < options_.concurrency() && !turns_.empty()) Start(Next());
    while (AdmitOneFromOutside()) continue;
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
    for (Entry* task : expired) {
      const bool waited_too_long = !task->started && task->expiry != task->terms.deadline;
      Interrupt(*task, waited_too_long ? Outcome::kRejected : Outcome::kTimedOut);
    }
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

  Load Queued(auto counts) const {
    Load load;
    for (const Entry& task : tasks_) {
      if (task.place == Place::kQueued && counts(task)) {
        load = {load.tasks + 1, load.bytes + task.terms.bytes};
      }
    }
    return load;
  }

  bool OverShare(const Entry& task) const {
    const auto own = [&](const Entry& other) { return other.terms.lane == task.terms.lane; };
    const Load held = Queued([&](auto& other) { return other.pinned() && own(other); });
    if (!task.pinned() || held.tasks == 0) return false;
    const int64_t bytes_left =
        options_.queue_bytes - Queued([](auto& other) { return other.pinned(); }).bytes;
    if (held.bytes + task.terms.bytes > bytes_left - task.terms.bytes) return true;
    const auto takes_a_place = [](const Entry& other) {
      return other.pinned() && !other.terms.forced;
    };
    const int64_t places =
        Queued([&](auto& other) { return takes_a_place(other) && own(other); }).tasks;
    return !task.terms.forced && places + 1 > options_.queue_size - Queued(takes_a_place).tasks - 1;
  }

  bool MakeRoom(const Entry& task) {
    if (CanStart(task)) return true;
    if (options_.fair && OverShare(task)) return false;
    const int64_t places =
        Queued([&](auto& other) { return !options_.fair || !other.terms.forced; }).tasks;
    const int64_t excess = QueuedBytes() + task.terms.bytes - options_.queue_bytes;
    if ((task.terms.forced || places < options_.queue_size) && excess <= 0) return true;
    return options_.fair && Evict(task, std::min<int64_t>(excess, task.terms.bytes));
  }

  bool Evict(const Entry& newcomer, int64_t bytes) {
    const auto load = [&](uint64_t lane) {
      const auto own = [&](auto& other) { return other.terms.lane == lane; };
      return Load{Queued([&](auto& other) { return own(other) && !other.terms.forced; }).tasks,
                  Queued(own).bytes};
    };
    const auto length = [&](Load line) { return bytes > 0 ? line.bytes : line.tasks; };
    const auto rank = [&](const Entry* task) {
      return std::tuple(length(load(task->terms.lane)), task->terms.lane, task->terms.priority,
                        task);
    };
    std::vector<Entry*> victims;
    for (Entry& task : tasks_) {
      if (task.place == Place::kQueued && !task.pinned()) victims.push_back(&task);
    }
    std::sort(victims.begin(), victims.end(),
              [&](Entry* a, Entry* b) { return rank(a) > rank(b); });
    if (victims.empty()) return false;
    const uint64_t lane = victims.front()->terms.lane;
    const int64_t own = length(load(newcomer.terms.lane)) +
                        length({newcomer.terms.forced ? 0 : 1, newcomer.terms.bytes});
    Load left = load(lane);
    for (size_t i = 0; i < victims.size() && victims[i]->terms.lane == lane; ++i) {
      left = {left.tasks - 1, left.bytes - victims[i]->terms.bytes};
      if (left.tasks == 0 || length(left) < own) break;
      if (load(lane).bytes - left.bytes < bytes) continue;
      for (size_t j = 0; j <= i; ++j) End(*victims[j], Outcome::kRejected);
      return true;
    }
    return false;
  }

  bool AdmitOneFromOutside() {
    std::map<std::pair<bool, uint64_t>, Entry*> first;  // Of each lane, from the next one round.
    for (Entry& task : tasks_) {
      if (task.place == Place::kOutside) {
        first.try_emplace({task.terms.lane <= last_lane_in_, task.terms.lane}, &task);
      }
    }
    for (const auto& [order, task] : first) {  // NOLINT(readability-use-anyofallof)
      const auto holds_it_back = [key = task->terms.key](const Entry& other) {
        return key != 0 && other.place == Place::kOutside && other.terms.key == key;
      };
      if (std::any_of(tasks_.data(), task, holds_it_back) || !MakeRoom(*task)) continue;
      Admit(*task);
      last_lane_in_ = order.second;
      return true;
    }
    return false;
  }

  void Admit(Entry& task) {
    admitted_.push_back(&task - tasks_.data());
    const bool can_start = CanStart(task);
    if (!KeyIsTaken(task)) task.turn = turn_count_++;
    task.place = Place::kQueued;
    if (can_start) Start(task);
    UpdateTurns();
  }

  void Start(Entry& task) {
    task.place = Place::kRunning;
    task.started = true;
    task.expiry = std::min(task.terms.deadline, After(now_, task.terms.timeout));
    UpdateTurns();
  }

  void Interrupt(Entry& task, Outcome outcome) {
    if (task.outcome) return;
    if (task.place != Place::kRunning) return End(task, outcome);
    task.outcome = outcome;
  }

  void End(Entry& task, Outcome outcome) {
    task.place = Place::kEnded;
    task.outcome = outcome;
    UpdateTurns();
    for (const size_t number : admitted_) {
      Entry& other = tasks_[number];
      if (other.place == Place::kQueued && !other.turn && !KeyIsTaken(other)) {
        other.turn = turn_count_++;
      }
    }
    UpdateTurns();
  }

  // The first task of each priority that is free to start.
  std::array<Entry*, kPriorities> Fronts(uint64_t lane) {
    std::array<Entry*, kPriorities> first{};
    for (Entry& task : tasks_) {
      if (task.place != Place::kQueued || !task.turn || task.terms.lane != lane) continue;
      Entry*& best = first[Index(task.terms.priority)];
      if (best == nullptr || task.turn < best->turn) best = &task;
    }
    return first;
  }

  void UpdateTurns() {
    std::set<uint64_t> waiting;
    for (const Entry& task : tasks_) {
      if (task.place == Place::kQueued && task.turn) waiting.insert(task.terms.lane);
    }
    std::erase_if(turns_, [&](const Turn& turn) { return waiting.erase(turn.lane) == 0; });
    for (const uint64_t lane : waiting) turns_.push_back({lane});
    for (Turn& turn : turns_) {
      const auto first = Fronts(turn.lane);
      for (size_t i = 0; i < kPriorities; ++i) turn.passed_over[i] *= first[i] != nullptr ? 1 : 0;
    }
  }

  Entry& Next() {
    if (std::exchange(turns_.front().taken, false)) {
      std::rotate(turns_.begin(), turns_.begin() + 1, turns_.end());
    }
    Turn& turn = turns_.front();
    turn.taken = true;
    const auto first = Fronts(turn.lane);
    size_t next = kPriorities;
    for (size_t i = 0; i < kPriorities; ++i) {
      if (first[i] == nullptr) continue;
      if (next == kPriorities || turn.passed_over[i] >= Lane::kPatience) next = i;
      ++turn.passed_over[i];
    }
    turn.passed_over[next] = 0;
    return *first[next];
  }

  struct Turn {
    uint64_t lane = 0;
    bool taken = false;
    std::array<int, kPriorities> passed_over{};
  };

  PoolOptions options_;
  TimePoint now_;
  std::vector<Entry> tasks_;
  std::vector<size_t> admitted_;
  int turn_count_ = 0;
  std::vector<Turn> turns_;  // Of the lanes that have a task free to start.
  uint64_t last_lane_in_ = 0;
};

}  // namespace sluice
