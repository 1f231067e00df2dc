#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <set>
#include <utility>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "pools/lane.h"

namespace sluice {

// How much of a fair pool's queue each lane holds, and which must give way when it is full.
//
// A lane is known only while it has a task waiting, so memory follows the queue and not the number
// of lanes that there have been. Adding and removing take logarithmic time in the number of lanes.
class Shares {
 public:
  void Add(Task& task);
  void Remove(Task& task);

  // Of a task that has been added.
  Lane& LaneOf(const Task& task) { return shares_.find(task.terms.lane)->second.lane; }
  // Null if nothing waits in it.
  const Lane* Find(uint64_t lane) const;
  // Forced tasks take no place from other lanes, so they are left out of the queue's count.
  int64_t forced() const { return forced_; }

  // False if `task` cannot be evicted, and its lane already holds as much of such work as would
  // be left of `limit` for all the others. So one lane pins half of the queue at most, and any
  // number of lanes leave some of it.
  bool MayPin(const Task& task, Load limit) const;

  // The tasks to evict so that `newcomer` has a place and `bytes` are freed: the newest of the
  // lowest priority in the longest lane, by bytes if any are needed. Empty if that lane would be
  // left shorter than the newcomer's, or without a task.
  std::vector<Task*> ToEvict(const Task& newcomer, int64_t bytes) const;

 private:
  struct Share {
    // Forced tasks count in bytes only.
    Load Length() const { return {all.tasks - forced, all.bytes}; }

    Lane lane;
    Load all;
    Load pinned;
    int64_t forced = 0;
    std::array<std::list<Task*>, kPriorities> evictable;
  };
  using Ranking = std::set<std::pair<int64_t, uint64_t>>;  // Of lanes that have a task to lose.

  void Rank(uint64_t lane, const Share& share);
  void Unrank(uint64_t lane, const Share& share);

  absl::node_hash_map<uint64_t, Share> shares_;
  Ranking by_tasks_;
  Ranking by_bytes_;
  Load pinned_;
  int64_t forced_ = 0;
};

}  // namespace sluice
