#include "server/backlog/backlog.h"

#include <pthread.h>

#include "absl/strings/str_cat.h"
#include "server/backlog/life_cycle.h"
#include "server/base/status_macros.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMostBytesInARound = size_t{16} << 20;
constexpr size_t kLargePayload = size_t{16} << 10;
constexpr Duration kRetryInterval = 250ms;
constexpr size_t kMostSetAside = 64;  // Then no more jobs are claimed.
constexpr Duration kPurgeInterval = 1s;
constexpr Duration kRecoveryInterval = 500ms;

Error NotStored(const absl::Status& failure) {
  if (absl::IsUnknown(failure)) {
    return {absl::StatusCode::kUnknown, "COMMIT_UNKNOWN",
            absl::StrCat("it may or may not have been stored: ", failure.message())};
  }
  return {absl::StatusCode::kUnavailable, "STORE_UNAVAILABLE",
          absl::StrCat("nothing was stored: ", failure.message())};
}

}  // namespace

Backlog::Backlog(JobStore& store, Registry& pools, Dispatcher& dispatcher, Timers& timers)
    : store_(store),
      viewer_(store, held_, dispatcher),
      watchers_(viewer_, timers, /*polls_progress=*/!store.is_shared()),
      census_(store, held_, timers),
      feeder_(pools, dispatcher, held_, *this),
      thread_([this] { Run(); }) {
  pthread_setname_np(thread_.native_handle(), "backlog");
}

Backlog::~Backlog() {
  {
    MutexLock lock(mutex_);
    stopping_ = true;
    changed_.notify_one();
  }
  thread_.join();
}

void Backlog::Follow(const Config& config) {
  std::shared_ptr<const Layout> layout = std::make_shared<Layout>(config);
  census_.Follow(layout);
  MutexLock lock(mutex_);
  new_layout_.swap(layout);
  has_layout_ = true;
  changed_.notify_one();
}

void Backlog::StopClaiming() {
  MutexLock lock(mutex_);
  claiming_ = false;
}

void Backlog::StopTakingIn() {
  MutexLock lock(mutex_);
  taking_in_ = false;
}

void Backlog::CloseWatchers() {
  MutexLock lock(mutex_);
  closing_watchers_ = nudged_ = true;
  changed_.notify_one();
}

void Backlog::Submit(Submission& submission) {
  if (MutexLock lock(mutex_); taking_in_) {
    submissions_.push_back(&submission);
    return changed_.notify_one();
  }
  submission.refusal = Error{absl::StatusCode::kUnavailable, "SHUTDOWN",
                             "the server is shutting down; nothing was stored"};
  submission.done();
}

absl::Status Backlog::Apply(std::span<Transition> transitions) {
  Request request{transitions};
  std::future<absl::Status> stored = request.stored.get_future();
  {
    MutexLock lock(mutex_);
    requests_.push_back(&request);
    changed_.notify_one();
  }
  return stored.get();
}

void Backlog::OnStart(StoredTicket& ticket) {
  ticket.account->waiting_bytes -= static_cast<int64_t>(ticket.bytes);
  watchers_.Changed(ticket.seq);
  if (ticket.bytes < kLargePayload) return;
  MutexLock lock(mutex_);  // The feeder may have stopped at its limit on bytes.
  nudged_ = true;
  changed_.notify_one();
}

void Backlog::OnEnd(StoredTicket& ticket) {
  MutexLock lock(mutex_);
  ended_.push_back(&ticket);
  if (ended_.size() == 1) changed_.notify_one();
}

void Backlog::Run() {
  for (TimePoint until = kNever;;) {
    const Round round = AwaitRound(until);
    const absl::Status status = Commit(round);
    if (!status.ok()) CommitApart(round, status);
    if (round.closes_watchers) watchers_.Close();
    if (round.is_last) return feeder_.Release(set_aside_);
    until = status.ok() ? NextRound(round.claims) : SteadyNow() + kRetryInterval;
  }
}

Backlog::Round Backlog::AwaitRound(TimePoint until) {
  Round round;
  std::shared_ptr<const Layout> layout;
  {
    MutexLock lock(mutex_);
    while (submissions_.empty() && requests_.empty() && ended_.empty() && new_layout_ == nullptr &&
           !nudged_ && !stopping_ && SteadyNow() < until) {
      mutex_.Wait(changed_, until);
    }
    for (size_t bytes = 0; !submissions_.empty() && bytes < kMostBytesInARound;
         submissions_.pop_front()) {
      bytes += submissions_.front()->bytes;
      round.submissions.push_back(submissions_.front());
    }
    round.requests.swap(requests_);
    round.purges = claiming_ && has_layout_ && !stopping_;
    round.claims = round.purges && set_aside_.size() < kMostSetAside;
    round.looks = store_.is_shared() && has_layout_ && SteadyNow() >= lookout_.next_look();
    round.closes_watchers = std::exchange(closing_watchers_, false);
    round.is_last = stopping_ && submissions_.empty();
    round.endings.swap(ended_);
    layout.swap(new_layout_);
    nudged_ = false;
  }
  if (layout != nullptr) {
    settings_ = layout->settings;
    feeder_.Follow(std::move(layout));
  }
  for (StoredTicket* ticket : round.endings) feeder_.OnEnded(*ticket);
  if (!set_aside_.empty() && (round.is_last || SteadyNow() >= next_retry_)) {
    round.endings.insert(round.endings.end(), set_aside_.begin(), set_aside_.end());
    set_aside_.clear();
  }
  return round;
}

absl::Status Backlog::Write(JobStore::Transaction& store, const Round& round, Written& written) {
  written.recovers = SteadyNow() >= next_recovery_ && (round.looks || !store_.is_shared());
  if (written.recovers) {
    SLUICE_ASSIGN_OR_RETURN(abandoned, store.TakeAbandoned());
    for (auto& [job, was_held] : abandoned) {
      const std::string lane = job.lane;
      written.transitions.push_back(&written.recovered.emplace_back(
          was_held ? AfterCrash(std::move(job), Now()) : GiveBack(std::move(job), lane)));
    }
  }
  SLUICE_RETURN_IF_ERROR(store.Apply(written.transitions));
  SLUICE_RETURN_IF_ERROR(TakeIn(store, round.submissions, settings_));
  if (round.purges && SteadyNow() >= next_purge_) {
    const WallTime limit = Now() - settings_.retention;
    SLUICE_ASSIGN_OR_RETURN(oldest, store.Purge(limit));
    oldest_ending_ = oldest;
    if (!oldest || *oldest > limit) next_purge_ = SteadyNow() + kPurgeInterval;
  } else if (!oldest_ending_ && !written.transitions.empty()) {
    oldest_ending_ = Now();
  }

  SLUICE_ASSIGN_OR_RETURN(joined, store.JoinedLines());
  feeder_.Learn(joined);
  if (const TimePoint began = SteadyNow(); round.looks || !knows_lines_) {
    SLUICE_ASSIGN_OR_RETURN(lines, store.AllLines());
    feeder_.Learn(lines);
    if (round.looks) SLUICE_RETURN_IF_ERROR(lookout_.Look(store, began));
  }
  if (!round.claims) return absl::OkStatus();
  SLUICE_ASSIGN_OR_RETURN(claims, feeder_.Claim(store, Now()));
  written.claims = std::move(claims);
  return absl::OkStatus();
}

absl::Status Backlog::Commit(const Round& round) {
  Written written;
  for (StoredTicket* ticket : round.endings)
    written.transitions.push_back(&*ticket->ending);  // NOLINT(bugprone-unchecked-optional-access)
  for (Transition& transition : misplaced_) written.transitions.push_back(&transition);
  for (Request* request : round.requests) {
    for (Transition& transition : request->transitions) written.transitions.push_back(&transition);
  }
  const TimePoint start = SteadyNow();
  absl::Status status =
      store_.Transact([&](JobStore::Transaction& store) { return Write(store, round, written); });
  // A commit that writes nothing says nothing of the disk.
  const bool wrote = !written.transitions.empty() || !round.submissions.empty();
  if (!status.ok() || wrote || round.looks) census_.set_store_is_up(status.ok());
  if (status.ok() && (wrote || !round.looks))
    census_.OnCommit(SteadyNow() - start, written.transitions);
  knows_lines_ = status.ok();
  if (!status.ok()) {
    feeder_.ForgetLines();
    next_purge_ = {};
    if (failure_log_.Allow()) {
      Log(LogLevel::kError, "cannot write to the store", {{"cause", status.message()}});
    }
    return status;
  }
  Conclude(round, written);
  return status;
}

void Backlog::Conclude(const Round& round, Written& written) {
  if (written.recovers)
    next_recovery_ = store_.is_shared() ? SteadyNow() + kRecoveryInterval : kNever;
  if (!written.recovered.empty()) {
    Log(LogLevel::kWarning, "recovered jobs that a crash had interrupted",
        {{"jobs", written.recovered.size()}});
  }
  for (Submission* submission : round.submissions) submission->done();
  for (const Transition* transition : written.transitions) watchers_.Changed(transition->job.seq);
  feeder_.Release(round.endings);
  for (Request* request : round.requests) {
    for (const Transition& transition : request->transitions) {
      StoredTicket* ticket = held_.Find(transition.job.seq);
      if (transition.applied && ticket != nullptr) ticket->Cancel(Outcome::kCancelled);
    }
    std::exchange(request->stored, {}).set_value(absl::OkStatus());
  }
  if (round.looks) {
    lookout_.Act();
    census_.CountAgainSoon();
  }
  misplaced_ = feeder_.Start(std::move(written.claims));
}

// One part may be too large for the room that is left, and must not fail the others. Those that can
// make room go first.
void Backlog::CommitApart(const Round& round, const absl::Status& failure) {
  const auto alone = [&](const Round& part) {
    return absl::IsUnknown(failure) ? failure : Commit(part);
  };
  alone({.purges = round.purges}).IgnoreError();
  for (Request* request : round.requests) {
    const absl::Status status = alone({.requests = {request}});
    if (!status.ok()) {
      std::exchange(request->stored, {})
          .set_value({NotStored(status).code, NotStored(status).message});
    }
  }
  if (round.endings.size() == 1 || !alone({.endings = round.endings}).ok()) {
    for (StoredTicket* ticket : round.endings) {
      if (!alone({.endings = {ticket}}).ok()) set_aside_.push_back(ticket);
    }
  }
  for (Submission* submission : round.submissions) {
    const absl::Status status = alone({.submissions = {submission}});
    if (status.ok()) continue;
    submission->refusal = NotStored(status);
    submission->done();
  }
  // Later than the next round, so that jobs are claimed in between.
  if (!round.endings.empty()) next_retry_ = SteadyNow() + 4 * kRetryInterval;
}

TimePoint Backlog::NextRound(bool claims) {
  const TimePoint steady = SteadyNow();
  if (!misplaced_.empty()) return steady;
  const TimePoint next_retry = std::min(set_aside_.empty() ? kNever : next_retry_,
                                        store_.is_shared() ? lookout_.next_look() : kNever);
  if (!claims) return next_retry;
  const TimePoint next_claim = std::min(next_retry, After(steady, feeder_.TimeToNextClaim(Now())));
  if (!oldest_ending_) return next_claim;
  return std::min(next_claim,
                  std::max(next_purge_, steady + (*oldest_ending_ + settings_.retention - Now())));
}

}  // namespace sluice
