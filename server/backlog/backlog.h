#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <memory>
#include <thread>
#include <vector>

#include "server/backlog/census.h"
#include "server/backlog/feeder.h"
#include "server/backlog/intake.h"
#include "server/backlog/lookout.h"
#include "server/backlog/watchers.h"

namespace sluice {

// Stored jobs, from Submit to their end. Any thread may use it.
//
// One thread does all the writing. Each of its rounds is one transaction, with one sync, for
// whatever has gathered since the last: new jobs, the endings of others, and the claims that those
// make room for. So the busier it is, the less each job costs, and on an idle server a job is
// claimed in the commit that stores it. With a shared store, some rounds also look for what the
// other replicas have done, and take over the jobs of those that have died.
class Backlog final : private TicketListener {
 public:
  Backlog(JobStore& store, Registry& pools, Dispatcher& dispatcher, Timers& timers);
  // Stores the last endings, so the pools must have ended their jobs.
  ~Backlog();

  // With each configuration, once its routes are published. The first starts the work.
  void Follow(const Config& config);
  // No more jobs are claimed, and then no more are taken in.
  void StopClaiming();
  void StopTakingIn();
  // Once the endings so far are stored, calls that still wait get UNAVAILABLE.
  void CloseWatchers();

  // It does not block. `submission` must last until it is done.
  void Submit(Submission& submission);
  // Blocks until the transitions are stored. Each then says whether it was applied.
  absl::Status Apply(std::span<Transition> transitions);

  // False once every claimed job has ended, and that has been stored.
  bool holds_jobs() const { return !held_.empty(); }
  JobStore& store() const { return store_; }
  const Viewer& viewer() const { return viewer_; }
  Watchers& watchers() { return watchers_; }
  BacklogSnapshot Snapshot() const { return census_.Snapshot(); }

 private:
  struct Request {
    std::span<Transition> transitions;
    std::promise<absl::Status> stored;
  };
  struct Round {
    std::vector<Submission*> submissions;
    std::vector<Request*> requests;
    std::vector<StoredTicket*> endings;
    bool purges = false;
    bool claims = false;
    bool looks = false;
    bool closes_watchers = false;
    bool is_last = false;
  };
  struct Written {
    std::vector<Transition*> transitions;
    std::deque<Transition> recovered;
    std::vector<Feeder::Claimed> claims;
    bool recovers = false;
  };

  WallTime Now() const override { return store_.Now(); }
  void OnStart(StoredTicket& ticket) override;
  void OnEnd(StoredTicket& ticket) override;

  void Run();
  Round AwaitRound(TimePoint until);
  absl::Status Commit(const Round& round);
  absl::Status Write(JobStore::Transaction& store, const Round& round, Written& written);
  void Conclude(const Round& round, Written& written);
  void CommitApart(const Round& round, const absl::Status& failure);
  TimePoint NextRound(bool claims);

  JobStore& store_;
  HeldJobs held_;
  const Viewer viewer_;
  Watchers watchers_;
  Census census_;
  std::condition_variable changed_;

  // The thread's own.
  Feeder feeder_;
  Lookout lookout_{held_, watchers_};
  BacklogConfig settings_;
  std::vector<StoredTicket*> set_aside_;  // Endings that could not be stored.
  TimePoint next_retry_;
  std::vector<Transition> misplaced_;
  TimePoint next_recovery_;
  bool knows_lines_ = false;
  std::optional<WallTime> oldest_ending_;
  TimePoint next_purge_;
  LogThrottle failure_log_;

  Mutex mutex_;
  std::deque<Submission*> submissions_ ABSL_GUARDED_BY(mutex_);
  std::vector<Request*> requests_ ABSL_GUARDED_BY(mutex_);
  std::vector<StoredTicket*> ended_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const Layout> new_layout_ ABSL_GUARDED_BY(mutex_);
  bool has_layout_ ABSL_GUARDED_BY(mutex_) = false;
  bool nudged_ ABSL_GUARDED_BY(mutex_) = false;
  bool claiming_ ABSL_GUARDED_BY(mutex_) = true;
  bool taking_in_ ABSL_GUARDED_BY(mutex_) = true;
  bool closing_watchers_ ABSL_GUARDED_BY(mutex_) = false;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;

  std::thread thread_;
};

}  // namespace sluice
