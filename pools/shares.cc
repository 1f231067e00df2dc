#include "pools/shares.h"

namespace sluice {

void Shares::Add(Task& task) {
  Share& share = shares_[task.terms.lane];
  Unrank(task.terms.lane, share);
  share.all.Add(task);
  if (task.evictable()) {
    std::list<Task*>& evictable = share.evictable[Index(task.terms.priority)];
    task.eviction_entry_ = evictable.insert(evictable.begin(), &task);
  } else {
    share.pinned.Add(task);
    pinned_.Add(task);
  }
  if (task.terms.forced) ++share.forced, ++forced_;
  Rank(task.terms.lane, share);
}

void Shares::Remove(Task& task) {
  const auto entry = shares_.find(task.terms.lane);
  Share& share = entry->second;
  Unrank(task.terms.lane, share);
  share.all.Remove(task);
  if (task.evictable()) {
    share.evictable[Index(task.terms.priority)].erase(task.eviction_entry_);
  } else {
    share.pinned.Remove(task);
    pinned_.Remove(task);
  }
  if (task.terms.forced) --share.forced, --forced_;
  Rank(task.terms.lane, share);
  if (share.all.tasks == 0) shares_.erase(entry);
}

const Lane* Shares::Find(uint64_t lane) const {
  const auto entry = shares_.find(lane);
  return entry == shares_.end() ? nullptr : &entry->second.lane;
}

bool Shares::MayPin(const Task& task, Load limit) const {
  const auto entry = shares_.find(task.terms.lane);
  if (task.evictable() || entry == shares_.end() || entry->second.pinned.tasks == 0) return true;
  const Share& share = entry->second;
  if (share.pinned.bytes + task.terms.bytes > limit.bytes - pinned_.bytes - task.terms.bytes) {
    return false;
  }
  return task.terms.forced ||
         share.pinned.tasks - share.forced + 1 < limit.tasks - (pinned_.tasks - forced_);
}

std::vector<Task*> Shares::ToEvict(const Task& newcomer, int64_t bytes) const {
  const bool by_bytes = bytes > 0;
  const Ranking& ranking = by_bytes ? by_bytes_ : by_tasks_;
  if (ranking.empty()) return {};
  const auto entry = shares_.find(newcomer.terms.lane);
  Load own = entry == shares_.end() ? Load() : entry->second.Length();
  own.Add(newcomer);
  if (newcomer.terms.forced) --own.tasks;

  const Share& longest = shares_.at(ranking.rbegin()->second);
  Load left = longest.Length();
  std::vector<Task*> evicted;
  for (size_t priority = kPriorities; priority-- > 0;) {
    for (Task* task : longest.evictable[priority]) {
      left.Remove(*task);
      if (left.tasks == 0 || (by_bytes ? left.bytes < own.bytes : left.tasks < own.tasks)) {
        return {};
      }
      evicted.push_back(task);
      if (longest.all.bytes - left.bytes >= bytes) return evicted;
    }
  }
  return {};
}

void Shares::Rank(uint64_t lane, const Share& share) {
  if (share.all.tasks == share.pinned.tasks) return;
  by_tasks_.emplace(share.Length().tasks, lane);
  by_bytes_.emplace(share.all.bytes, lane);
}

void Shares::Unrank(uint64_t lane, const Share& share) {
  by_tasks_.erase({share.Length().tasks, lane});
  by_bytes_.erase({share.all.bytes, lane});
}

}  // namespace sluice
