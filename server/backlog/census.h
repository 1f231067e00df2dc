#pragma once

#include <map>
#include <memory>

#include "metrics/backlog_collector.h"
#include "server/backlog/held_jobs.h"
#include "server/backlog/layout.h"
#include "server/base/chore.h"
#include "server/base/log.h"

namespace sluice {

// Counts the stored jobs from time to time, so that no scrape or listing waits for the store. Any
// thread may use it.
class Census {
 public:
  Census(JobStore& store, const HeldJobs& held, Timers& timers)
      : store_(store), held_(held), count_("census", timers, [this] { Count(); }) {}

  void Follow(std::shared_ptr<const Layout> layout);
  void set_store_is_up(bool up) { up_ = up; }
  void OnCommit(Duration time, std::span<Transition* const> transitions);
  // For a store that other servers change.
  void CountAgainSoon();
  BacklogSnapshot Snapshot() const;

 private:
  struct Endings {
    uint64_t retries = 0;
    uint64_t dead_letters = 0;
  };

  void Count();

  JobStore& store_;
  const HeldJobs& held_;
  std::atomic<bool> up_ = true;
  Duration last_gap_{};  // Count's own.

  mutable Mutex mutex_;
  std::shared_ptr<const Layout> layout_ ABSL_GUARDED_BY(mutex_) = std::make_shared<Layout>();
  std::map<std::string, LaneCensus> lanes_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, Endings> endings_ ABSL_GUARDED_BY(mutex_);
  int64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  Histogram commits_ ABSL_GUARDED_BY(mutex_);
  Duration interval_ ABSL_GUARDED_BY(mutex_){};

  Chore count_;  // Last, so that it is the first to be destroyed.
};

}  // namespace sluice
