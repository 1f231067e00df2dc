#include "server/backlog/lookout.h"

#include <algorithm>

#include "server/base/status_macros.h"

namespace sluice {
namespace {

constexpr Duration kLookInterval = std::chrono::milliseconds(100);
constexpr Duration kLongestLookInterval = std::chrono::seconds(1);
constexpr Duration kShowAgainInterval = std::chrono::seconds(1);  // A restart of the store forgets.
constexpr int kLookingShare = 10;

}  // namespace

absl::Status Lookout::Look(JobStore::Transaction& store, TimePoint began) {
  std::vector<JobMark> begun;
  std::vector<JobMark>
      lasting;  // Quick jobs come and go by the thousand, and are not worth asking.
  absl::flat_hash_set<int64_t> held;
  const std::vector<int64_t> watched = watchers_.Seqs();
  std::vector<int64_t> seqs = watched;
  for (JobMark& job : held_.Marks()) {
    held.insert(job.seq);
    if (job.begun) begun.push_back(job);
    if (!job.begun && !held_before_.contains(job.seq)) continue;
    seqs.push_back(job.seq);
    lasting.push_back(std::move(job));
  }
  held_before_.swap(held);
  if (begun != shown_ || began >= next_showing_) {
    store.ShowBegun(begun);
    shown_.swap(begun);
    next_showing_ = began + kShowAgainInterval;
  }

  std::sort(seqs.begin(), seqs.end());
  SLUICE_ASSIGN_OR_RETURN(marks, store.Marks(seqs));
  absl::flat_hash_map<int64_t, JobMark> stored;
  for (const JobMark& mark : marks) stored[mark.seq] = mark;
  std::erase_if(lasting, [&](const JobMark& job) {
    return stored[job.seq].seq != 0 && stored[job.seq].fence == job.fence;
  });
  lost_ = std::move(lasting);
  watched_now_.clear();
  for (const int64_t seq : watched) watched_now_[seq] = stored[seq];

  const TimePoint now = SteadyNow();
  next_look_ = now + std::clamp((now - began) * kLookingShare, kLookInterval, kLongestLookInterval);
  return absl::OkStatus();
}

void Lookout::Act() {
  for (const JobMark& job : lost_) {
    StoredTicket* ticket = held_.Find(job.seq);
    if (ticket != nullptr && ticket->fence == job.fence) ticket->Cancel(Outcome::kCancelled);
  }
  for (const auto& [seq, mark] : watched_now_) {
    const auto before = watched_.find(seq);
    if (before == watched_.end() || before->second != mark) watchers_.Changed(seq);
  }
  watched_.swap(watched_now_);
}

}  // namespace sluice
