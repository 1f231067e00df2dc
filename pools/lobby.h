#pragma once

#include <cstdint>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/any_invocable.h"
#include "pools/task.h"

namespace sluice {

// Tasks that wait outside a full pool for room. Each lane and key keeps its order, and lanes take
// turns.
class Lobby {
 public:
  using Entered = absl::AnyInvocable<void()>;

  bool empty() const { return lanes_.empty(); }
  int64_t size() const { return size_; }
  // Null if no task here has `key`.
  const Task* FirstWithKey(uint64_t key) const {
    if (key == 0) return nullptr;
    const auto entry = keys_.find(key);
    return entry == keys_.end() ? nullptr : entry->second.front();
  }
  size_t lane_count() const { return lanes_.size(); }
  // Null if nothing waits in `lane`.
  const Task* First(uint64_t lane) const {
    const auto entry = lanes_.find(lane);
    return entry == lanes_.end() ? nullptr : entry->second.front();
  }
  // The first task of the next lane after `lane`, going round. The lobby must not be empty.
  Task& FirstAfter(uint64_t lane) const {
    const auto entry = lanes_.upper_bound(lane);
    return *(entry == lanes_.end() ? lanes_.begin() : entry)->second.front();
  }

  void Add(Task& task) {
    lanes_[task.terms.lane].PushBack(task);
    ++size_;
    if (task.terms.key != 0) keys_[task.terms.key].PushBack(task);
  }
  // Keeps `entered` until `last`, and all that is ahead of it, has left.
  void CallAfter(const Task& last, Entered entered) { calls_.emplace(&last, std::move(entered)); }

  // Returns the call that is now due, if there is one.
  Entered Remove(Task& task) {
    const auto lane = lanes_.find(task.terms.lane);
    const Task* ahead = Task::Line::Previous(task);
    lane->second.Remove(task);
    if (lane->second.empty()) lanes_.erase(lane);
    --size_;
    if (const auto key = keys_.find(task.terms.key); key != keys_.end()) {
      key->second.Remove(task);
      if (key->second.empty()) keys_.erase(key);
    }
    auto call = calls_.extract(&task);
    if (!call) return nullptr;
    if (ahead == nullptr || calls_.contains(ahead)) return std::move(call.mapped());
    CallAfter(*ahead, std::move(call.mapped()));
    return nullptr;
  }

  void ForEach(auto visit) const {
    for (const auto& [lane, line] : lanes_) {
      for (Task* task = line.front(); task != nullptr; task = Task::Line::Next(*task)) visit(*task);
    }
  }

 private:
  std::map<uint64_t, Task::Line> lanes_;
  int64_t size_ = 0;
  absl::flat_hash_map<uint64_t, Task::Arrivals> keys_;
  absl::flat_hash_map<const Task*, Entered> calls_;
};

}  // namespace sluice
