#pragma once

#include <array>
#include <cstdint>

#include "pools/task.h"

namespace sluice {

// An amount of waiting work.
struct Load {
  void Add(const Task& task) {
    ++tasks;
    bytes += task.terms.bytes;
  }
  void Remove(const Task& task) {
    --tasks;
    bytes -= task.terms.bytes;
  }

  int64_t tasks = 0;
  int64_t bytes = 0;
};

// Tasks that are free to start. They leave by priority and then first in, first out, except that
// a priority which has been passed over kPatience times goes next.
class Lane {
 public:
  static constexpr int kPatience = 8;

  int64_t size() const { return SizeFrom(Priority::kLow); }
  int64_t SizeOf(Priority priority) const { return sizes_[Index(priority)]; }
  // How many tasks have `priority` or a higher one.
  int64_t SizeFrom(Priority priority) const {
    int64_t size = 0;
    for (size_t i = 0; i <= Index(priority); ++i) size += sizes_[i];
    return size;
  }

  void Push(Task& task) {
    ++sizes_[Index(task.terms.priority)];
    lines_[Index(task.terms.priority)].PushBack(task);
  }
  void AppendNormal(Task::Line tasks, int64_t count) {
    sizes_[Index(Priority::kNormal)] += count;
    lines_[Index(Priority::kNormal)].Append(std::move(tasks));
  }
  void Remove(Task& task) {
    if (--sizes_[Index(task.terms.priority)] == 0) passed_over_[Index(task.terms.priority)] = 0;
    lines_[Index(task.terms.priority)].Remove(task);
  }

  // The task whose turn it is. The lane must not be empty.
  Task& Next() const {
    size_t chosen = kPriorities;
    for (size_t priority = 0; priority < kPriorities; ++priority) {
      if (lines_[priority].empty()) continue;
      if (chosen == kPriorities || passed_over_[priority] >= kPatience) chosen = priority;
    }
    return *lines_[chosen].front();
  }
  // For the task that Next gave, as it leaves.
  void CountTurn(const Task& task) {
    for (size_t priority = 1; priority < kPriorities; ++priority) {
      const bool waits = priority != Index(task.terms.priority) && !lines_[priority].empty();
      passed_over_[priority] = waits ? passed_over_[priority] + 1 : 0;
    }
  }

  // For the queue in which lanes take turns.
  ListLinks<Lane> links;
  bool had_turn = false;

 private:
  std::array<Task::Line, kPriorities> lines_;
  std::array<int64_t, kPriorities> sizes_{};
  std::array<int, kPriorities> passed_over_{};
};

}  // namespace sluice
