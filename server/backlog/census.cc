#include "server/backlog/census.h"

#include <algorithm>

#include "server/backlog/viewer.h"

namespace sluice {
namespace {

constexpr Duration kShortestInterval = std::chrono::milliseconds(100);
constexpr Duration kIntervalAtRest = std::chrono::seconds(1);
constexpr int kCountingShare = 20;  // A large store spends a twentieth of a thread on it.

}  // namespace

void Census::Follow(std::shared_ptr<const Layout> layout) {
  MutexLock lock(mutex_);
  layout_.swap(layout);
}

void Census::OnCommit(Duration time, std::span<Transition* const> transitions) {
  MutexLock lock(mutex_);
  commits_.Add(time);
  for (const Transition* transition : transitions) {
    const StoredJob& job = transition->job;
    if (!transition->applied || IsFinal(transition->old_state)) continue;
    if (job.state == v1::JOB_STATE_FAILED) ++endings_[job.lane].dead_letters;
    if (job.state == v1::JOB_STATE_QUEUED && job.attempts > transition->old_attempts) {
      ++endings_[job.lane].retries;
    }
  }
  count_.DoWithin(interval_);
}

void Census::CountAgainSoon() {
  MutexLock lock(mutex_);
  count_.DoWithin(std::max(interval_, kIntervalAtRest / 2));
}

void Census::Count() {
  store_.Tidy();
  if (const Duration gap = ClockGap(store_);
      std::chrono::abs(gap - last_gap_) > std::chrono::seconds(5)) {
    last_gap_ = gap;
    Log(LogLevel::kWarning,
        "the system's clock differs from the store's, which delays and retention go on following",
        {{"seconds", Seconds(gap)}});
  }
  const TimePoint start = SteadyNow();
  auto lanes = store_.Census();
  const absl::StatusOr<int64_t> bytes = store_.Bytes();
  const Duration interval = std::max(kShortestInterval, (SteadyNow() - start) * kCountingShare);
  MutexLock lock(mutex_);
  interval_ = interval;
  bytes_ = bytes.value_or(bytes_);
  if (lanes.ok()) lanes_.swap(*lanes);
  // Delayed jobs become due with no commit.
  if (!lanes.ok() || std::any_of(lanes_.begin(), lanes_.end(),
                                 [](const auto& lane) { return lane.second.delayed > 0; })) {
    count_.DoWithin(std::max(interval, kIntervalAtRest));
  }
}

BacklogSnapshot Census::Snapshot() const {
  std::map<std::string, int64_t> begun = held_.CountBegun();
  const WallTime now = store_.Now();
  MutexLock lock(mutex_);
  BacklogSnapshot snapshot{.bytes = bytes_, .up = up_, .commits = commits_};
  for (const auto& [pool, slots] : layout_->slots) snapshot.due_by_pool[pool] = 0;
  for (const auto& [name, lane] : layout_->lanes) {
    const auto entry = endings_.find(name);
    const Endings endings = entry == endings_.end() ? Endings() : entry->second;
    snapshot.categories[name] = {.retries = endings.retries, .dead_letters = endings.dead_letters};
  }
  for (const auto& [name, counted] : lanes_) {
    const int64_t unfinished =
        counted.jobs[v1::JOB_STATE_QUEUED] + counted.jobs[v1::JOB_STATE_RUNNING];
    const Layout::Lane* lane = layout_->Find(name);
    if (lane == nullptr) {
      snapshot.unrouted += unfinished;
      continue;
    }
    const int64_t running = std::max(begun[name], counted.jobs[v1::JOB_STATE_RUNNING]);
    const int64_t due =
        std::max<int64_t>(0, unfinished - running - counted.delayed - counted.behind_key);
    snapshot.due_by_pool[lane->pool] += due;
    BacklogSnapshot::Category& category = snapshot.categories[lane->name];
    category.due += due;
    category.behind_key += counted.behind_key;
    category.delayed += counted.delayed;
    category.running += running;
    category.succeeded += counted.jobs[v1::JOB_STATE_SUCCEEDED];
    category.failed += counted.jobs[v1::JOB_STATE_FAILED];
    category.cancelled += counted.jobs[v1::JOB_STATE_CANCELLED];
    category.oldest_due = std::max(category.oldest_due, now - counted.first_due.value_or(now));
  }
  return snapshot;
}

}  // namespace sluice
