#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "server/backlog/viewer.h"
#include "server/base/chore.h"

namespace sluice {

// Tells calls that wait for stored jobs how those jobs stand. One thread serves them all. Any
// thread may use it.
class Watchers {
 public:
  // None if there is no such job. It may hear the same twice, and once more after Remove.
  using News = absl::StatusOr<std::optional<v1::Job>>;
  using Listener = std::function<void(const News&)>;
  using Handle = std::pair<int64_t, uint64_t>;  // The job's seq, and a number.

  // Unless it `polls_progress`, Changed must be called for that too.
  Watchers(const Viewer& viewer, Timers& timers, bool polls_progress)
      : viewer_(viewer),
        polls_progress_(polls_progress),
        look_("watchers", timers, [this] { Look(); }) {}

  // The listener soon hears how the job stands now. Once it has, it waits out any outage of the
  // store.
  Handle Add(int64_t seq, Listener listener);
  void Remove(Handle handle);

  // Of the jobs that are watched.
  std::vector<int64_t> Seqs();
  // It costs one load while nobody watches.
  void Changed(int64_t seq) {
    if (any_) Mark(seq);
  }
  // From now on each listener hears UNAVAILABLE, unless its job is final.
  void Close();

 private:
  void Mark(int64_t seq);
  std::set<int64_t> TakeStale();
  void Look();

  const Viewer& viewer_;
  const bool polls_progress_;
  std::atomic<bool> any_ = false;
  std::atomic<bool> closed_ = false;

  Mutex mutex_;
  std::map<Handle, Listener> listeners_ ABSL_GUARDED_BY(mutex_);
  std::set<int64_t> changed_ ABSL_GUARDED_BY(mutex_);
  // Looked at now and then: jobs that are running, for their progress, and those that were
  // unreadable.
  std::set<int64_t> running_ ABSL_GUARDED_BY(mutex_);
  std::set<Handle> newcomers_ ABSL_GUARDED_BY(mutex_);  // They have heard nothing yet.
  TimePoint next_round_ ABSL_GUARDED_BY(mutex_);
  uint64_t last_number_ ABSL_GUARDED_BY(mutex_) = 0;

  Chore look_;  // Last, so that it is the first to be destroyed.
};

}  // namespace sluice
