#include "server/backlog/watchers.h"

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
    newcomers_.insert(handle);
    any_ = true;
  }
  Mark(seq);
  return handle;
}

void Watchers::Remove(Handle handle) {
  decltype(listeners_)::node_type removed;
  MutexLock lock(mutex_);
  removed = listeners_.extract(handle);
  newcomers_.erase(handle);
  any_ = !listeners_.empty();
}

std::vector<int64_t> Watchers::Seqs() {
  std::vector<int64_t> seqs;
  MutexLock lock(mutex_);
  for (const auto& [handle, listener] : listeners_) seqs.push_back(handle.first);
  return seqs;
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
  if (const TimePoint now = SteadyNow(); now >= next_round_) {
    next_round_ = now + kProgressInterval;
    changed_.merge(running_);
    running_.clear();
  }
  return std::exchange(changed_, {});
}

void Watchers::Look() {
  for (const int64_t seq : TakeStale()) {
    // Those who come after this get a reading of their own.
    std::vector<std::pair<Listener, bool>> listeners;
    {
      MutexLock lock(mutex_);
      for (auto entry = listeners_.lower_bound({seq, 0});
           entry != listeners_.end() && entry->first.first == seq; ++entry) {
        listeners.emplace_back(entry->second, newcomers_.erase(entry->first) > 0);
      }
    }
    if (listeners.empty()) continue;
    News news = viewer_.Get(seq);
    const v1::JobState state = news.ok() && *news ? (*news)->state() : v1::JOB_STATE_UNSPECIFIED;
    const bool closed = closed_;
    const bool is_outage = !closed && absl::IsUnavailable(news.status());
    if (closed && !IsFinal(state)) {
      news = absl::UnavailableError(
          "the server is shutting down; the job is kept, so ask again later");
    }
    for (const auto& [listener, is_new] : listeners) {
      if (is_new || !is_outage) listener(news);
    }
    MutexLock lock(mutex_);
    if ((polls_progress_ && state == v1::JOB_STATE_RUNNING) || is_outage) running_.insert(seq);
  }
  MutexLock lock(mutex_);
  if (!running_.empty()) look_.DoWithin(kProgressInterval);
}

}  // namespace sluice
