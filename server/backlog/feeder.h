#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "pools/registry.h"
#include "server/backlog/held_jobs.h"
#include "server/backlog/layout.h"
#include "server/dispatch/dispatcher.h"

namespace sluice {

// The stored jobs that one pool has been given.
struct PoolAccount {
  std::atomic<int64_t> waiting_bytes = 0;
  // The rest is the feeder's own.
  int64_t held = 0;
  int64_t widest_batch = 1;
  // How many ended in the present stretch of time, and in the one before it.
  int64_t ended = 0;
  int64_t ended_before = 0;
  TimePoint stretch_end;
  TimePoint recheck = kNever;  // While it holds more than its slots can run.
  size_t turn = 0;
};

// Moves jobs from the store to their pools. One thread uses it.
//
// A pool is given a job for each slot, and beyond that as many as it has lately ended in a tenth of
// a second. So slow jobs stay in the store, where priorities and other replicas can reach them, and
// quick ones are claimed by the thousand.
class Feeder {
 public:
  struct Claimed {
    std::string pool;  // Empty for a suspect, which goes wherever its category does.
    std::vector<StoredJob> jobs;
  };

  Feeder(Registry& pools, Dispatcher& dispatcher, HeldJobs& held, TicketListener& listener)
      : pools_(pools), dispatcher_(dispatcher), held_(held), listener_(listener) {}

  // Jobs that have not started go back to the store, to be claimed again under the new layout.
  void Follow(std::shared_ptr<const Layout> layout);
  void Learn(const JobStore::Lines& lines);
  // After it, Learn must be given every line.
  void ForgetLines() { lines_.clear(); }

  absl::StatusOr<std::vector<Claimed>> Claim(JobStore::Transaction& store, WallTime now);
  // Once the claims are committed. Returns what to do with jobs that cannot run where they were
  // meant to.
  std::vector<Transition> Start(std::vector<Claimed>&& claims);
  // For a job that its pool has ended, and then for those whose ending has been stored.
  void OnEnded(const StoredTicket& ticket);
  void Release(std::span<StoredTicket* const> tickets);

  // How long until Claim could do more, if no job ends and none is submitted.
  Duration TimeToNextClaim(WallTime now);

 private:
  struct Line {
    WallTime due;
    uint64_t turns = 0;
  };
  // A lane whose handler cannot be reached is tried with one job at a time, ever more seldom.
  struct Brake {
    Duration wait{};
    TimePoint until;
  };

  PoolAccount& AccountOf(const std::string& pool);
  int64_t Allowance(const std::string& pool, PoolAccount& account, TimePoint now) const;
  bool CouldTake(const std::string& line, TimePoint now);
  bool IsDue(const std::string& line, WallTime now) const;
  absl::Status Take(JobStore::Transaction& store, const std::string& line, int64_t most,
                    Claimed& claimed);
  absl::Status ClaimForPool(JobStore::Transaction& store, const std::vector<std::string>& lines,
                            Claimed& claimed);
  Transition PassOver(StoredJob suspect);
  void TakeBackSurplus();
  StoredTicket* Hold(StoredJob job, std::shared_ptr<const Caller> caller, const std::string& pool);
  void Offer(std::vector<StoredTicket*>& tickets);

  Registry& pools_;
  Dispatcher& dispatcher_;
  HeldJobs& held_;
  TicketListener& listener_;
  std::shared_ptr<const Layout> layout_ = std::make_shared<Layout>();
  std::map<std::string, Line> lines_;  // Those that are not empty.
  std::map<std::string, Brake> brakes_;
  std::map<std::string, std::shared_ptr<PoolAccount>> accounts_;
  bool has_suspect_ = false;
  TimePoint alone_until_;  // While a job has its last chance, nothing else is claimed.
};

}  // namespace sluice
