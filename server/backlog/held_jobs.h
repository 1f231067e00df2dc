#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "pools/mutex.h"
#include "server/dispatch/ticket.h"
#include "server/store/job_store.h"

namespace sluice {

class StoredTicket;
struct PoolAccount;

// Hears from a stored job, on the thread of its pool.
class TicketListener {
 public:
  virtual WallTime Now() const = 0;
  virtual void OnStart(StoredTicket& ticket) = 0;
  virtual void OnEnd(StoredTicket& ticket) = 0;

 protected:
  ~TicketListener() = default;
};

// A claimed job, from its claim until what became of it is stored. The feeder owns it.
class StoredTicket final : public Ticket {
 public:
  StoredTicket(StoredJob stored, std::shared_ptr<const Caller> caller, TicketListener& listener);

  bool has_begun() const { return begun_.load(std::memory_order_relaxed); }
  JobMark mark() const { return {seq, fence, has_begun(), job.progress, lane}; }

  const int64_t seq;
  const int64_t fence;
  const size_t bytes;
  const std::string lane;
  const bool is_suspect;
  const std::shared_ptr<const Caller> caller;
  std::optional<Transition> ending;  // Set before OnEnd.

  std::shared_ptr<PoolAccount> account;

 private:
  void OnStart(bool in_batch) noexcept override;
  void Reply() noexcept override;

  StoredJob stored_;
  TicketListener& listener_;
  std::atomic<bool> begun_ = false;
  bool in_batch_ = false;
};

// The jobs that this server has claimed. Only the feeder's thread changes it, and any may ask.
class HeldJobs {
 public:
  void Add(std::span<StoredTicket* const> tickets);
  void Remove(std::span<StoredTicket* const> tickets);
  // For the feeder's thread. Null if the job is not held.
  StoredTicket* Find(int64_t seq) const;

  std::optional<JobMark> Look(int64_t seq) const;
  std::vector<JobMark> Marks() const;
  bool empty() const;
  // How many of each lane have begun.
  std::map<std::string, int64_t> CountBegun() const;

 private:
  mutable Mutex mutex_;
  absl::flat_hash_map<int64_t, StoredTicket*> tickets_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sluice
