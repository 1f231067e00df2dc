#include "server/backlog/watchers.h"

#include <vector>

namespace sluice {
namespace {

constexpr Duration kProgressInterval = std::chrono::milliseconds(200);

}  // namespace

Watchers::Handle Watchers::Add(int64_t seq, Listener listener) {
  Handle handle{seq, 0};
  {
    MutexLock lock(mutex_);
    handle.second = ++last_number_;
    listeners_[handle] = std::move(listener);
    any_ = true;
  }
  Mark(seq);
  return handle;
}

void Watchers::Remove(Handle handle) {
  decltype(listeners_)::node_type removed;
  MutexLock lock(mutex_);
  removed = listeners_.extract(handle);
  any_ = !listeners_.empty();
}

void Watchers::Mark(int64_t seq) {
  {
    MutexLock lock(mutex_);
    const auto first = listeners_.lower_bound({seq, 0});
    if (first == listeners_.end() || first->first.first != seq) return;
    changed_.insert(seq);
  }
  look_.DoWithin(Duration::zero());
}

void Watchers::Close() {
  closed_ = true;
  {
    MutexLock lock(mutex_);
    for (const auto& [handle, listener] : listeners_) changed_.insert(handle.first);
  }
  look_.DoWithin(Duration::zero());
}

std::set<int64_t> Watchers::TakeStale() {
  MutexLock lock(mutex_);
  if (const TimePoint now = Clock::Steady().Now(); now >= next_round_) {
    next_round_ = now + kProgressInterval;
    changed_.merge(running_);
    running_.clear();
  }
  return std::exchange(changed_, {});
}

void Watchers::Look() {
  for (const int64_t seq : TakeStale()) {
    // Those who come after this get a reading of their own.
    std::vector<Listener> listeners;
    {
      MutexLock lock(mutex_);
      for (auto entry = listeners_.lower_bound({seq, 0});
           entry != listeners_.end() && entry->first.first == seq; ++entry) {
        listeners.push_back(entry->second);
      }
    }
    if (listeners.empty()) continue;
    News news = viewer_.Get(seq);
    const v1::JobState state = news.ok() && *news ? (*news)->state() : v1::JOB_STATE_UNSPECIFIED;
    if (closed_ && !IsFinal(state)) {
      news = absl::UnavailableError(
          "the server is shutting down; the job is kept, so ask again later");
    }
    for (const Listener& listener : listeners) listener(news);
    MutexLock lock(mutex_);
    if (state == v1::JOB_STATE_RUNNING) running_.insert(seq);
  }
  MutexLock lock(mutex_);
  if (!running_.empty()) look_.DoWithin(kProgressInterval);
}

}  // namespace sluice
