#include "server/backlog/held_jobs.h"

#include "server/backlog/job_id.h"
#include "server/backlog/life_cycle.h"

namespace sluice {

StoredTicket::StoredTicket(StoredJob stored, std::shared_ptr<const Caller> caller,
                           TicketListener& listener)
    : seq(stored.seq),
      fence(stored.fence),
      bytes(stored.body.size()),
      lane(stored.lane),
      is_suspect(stored.crashes >= kCrashesOfASuspect),
      caller(std::move(caller)),
      stored_(std::move(stored)),
      listener_(listener) {
  job.stored_id = IdOf(stored_);
  job.category = stored_.category;
  job.payload = std::move(stored_.body);
  job.attempt = stored_.attempts + 1;
  UnpackHeaders(stored_.headers, job.headers).IgnoreError();
  // SQLite passes a key on as soon as its job is cancelled, which may be before that has stopped.
  key = stored_.key;
  runs_alone = stored_.breakdowns > 0;
  terms.priority = stored_.priority;
  terms.reserve = true;
}

void StoredTicket::OnStart(bool in_batch) noexcept {
  in_batch_ = in_batch;
  begun_.store(true, std::memory_order_relaxed);
  listener_.OnStart(*this);
}

void StoredTicket::Reply() noexcept {
  std::string().swap(job.payload);
  ending = AfterRun(std::move(stored_),
                    {outcome(), in_batch_, job, route() == nullptr ? nullptr : &route()->config},
                    listener_.Now());
  listener_.OnEnd(*this);
}

void HeldJobs::Add(std::span<StoredTicket* const> tickets) {
  MutexLock lock(mutex_);
  for (StoredTicket* ticket : tickets) tickets_[ticket->seq] = ticket;
}

// A job that was cancelled and then retried may be held again while its old run is still stopping.
void HeldJobs::Remove(std::span<StoredTicket* const> tickets) {
  MutexLock lock(mutex_);
  for (const StoredTicket* ticket : tickets) {
    const auto entry = tickets_.find(ticket->seq);
    if (entry != tickets_.end() && entry->second == ticket) tickets_.erase(entry);
  }
}

StoredTicket* HeldJobs::Find(int64_t seq) const {
  MutexLock lock(mutex_);
  const auto entry = tickets_.find(seq);
  return entry == tickets_.end() ? nullptr : entry->second;
}

std::optional<JobMark> HeldJobs::Look(int64_t seq) const {
  MutexLock lock(mutex_);
  const auto entry = tickets_.find(seq);
  if (entry == tickets_.end()) return std::nullopt;
  return entry->second->mark();
}

std::vector<JobMark> HeldJobs::Marks() const {
  std::vector<JobMark> marks;
  MutexLock lock(mutex_);
  for (const auto& [seq, ticket] : tickets_) marks.push_back(ticket->mark());
  return marks;
}

bool HeldJobs::empty() const {
  MutexLock lock(mutex_);
  return tickets_.empty();
}

std::map<std::string, int64_t> HeldJobs::CountBegun() const {
  std::map<std::string, int64_t> counts;
  MutexLock lock(mutex_);
  for (const auto& [seq, ticket] : tickets_) counts[ticket->lane] += ticket->has_begun() ? 1 : 0;
  return counts;
}

}  // namespace sluice
