#include "server/backlog/feeder.h"

#include <algorithm>

#include "server/backlog/life_cycle.h"
#include "server/base/status_macros.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr Duration kStretch = 100ms;
constexpr int64_t kMostAhead = 4096;
constexpr int64_t kMostWaitingBytes = int64_t{64} << 20;
constexpr size_t kMostBytesAtOnce = size_t{16} << 20;
constexpr Duration kLongestOverfull = 1s;
constexpr Duration kFirstBrake = 100ms;
constexpr Duration kHardestBrake = 10s;
constexpr Duration kLongestAlone = 1min;

// Each lower priority goes first now and then, so that it is not starved.
Priority FirstInTurn(uint64_t turn) {
  if (turn % 8 != 7) return Priority::kHigh;
  return turn % 16 == 7 ? Priority::kNormal : Priority::kLow;
}

// Sends a job to the lane of its route. With none it gets its own, which must not read as a prefix.
// A suspect loses that standing, so that its paused pool keeps no other suspect waiting.
Transition Redirect(StoredJob job, const Route* route) {
  std::string lane = route != nullptr ? route->category : job.category;
  if (route == nullptr && lane.ends_with('*')) lane += '\t';
  Transition transition = GiveBack(std::move(job), std::move(lane));
  transition.job.crashes = std::min(transition.job.crashes, kCrashesOfASuspect - 1);
  return transition;
}

class StoreOrigin final : public Origin {
 public:
  explicit StoreOrigin(const Caller& caller) : caller_(caller) {}
  const Caller& caller() const override { return caller_; }
  std::string peer() const override { return ""; }

 private:
  const Caller& caller_;
};

}  // namespace

void Feeder::Follow(std::shared_ptr<const Layout> layout) {
  layout_ = std::move(layout);
  brakes_.clear();
  for (const auto& pool : pools_.pools()) pool->ReturnReserve();
  std::erase_if(accounts_, [](const auto& entry) { return entry.second.use_count() == 1; });
}

void Feeder::Learn(const JobStore::Lines& lines) {
  for (const auto& [name, due] : lines) {
    Line& line = lines_.try_emplace(name, Line{due}).first->second;
    line.due = std::min(line.due, due);
  }
}

PoolAccount& Feeder::AccountOf(const std::string& pool) {
  std::shared_ptr<PoolAccount>& account = accounts_[pool];
  if (account == nullptr) account = std::make_shared<PoolAccount>();
  return *account;
}

// How many jobs the pool should hold.
int64_t Feeder::Allowance(const std::string& pool, PoolAccount& account, TimePoint now) const {
  if (now >= account.stretch_end) {
    account.ended_before = now < account.stretch_end + kStretch ? account.ended : 0;
    account.ended = 0;
    account.stretch_end = now + kStretch;
  }
  const auto slots = layout_->slots.find(pool);
  if (slots == layout_->slots.end() || slots->second == 0) return 0;
  return slots->second * account.widest_batch +
         std::min(kMostAhead, std::max(account.ended, account.ended_before));
}

bool Feeder::IsDue(const std::string& line, WallTime now) const {
  const auto entry = lines_.find(line);
  if (entry == lines_.end() || entry->second.due > now) return false;
  const auto brake = brakes_.find(line);
  return brake == brakes_.end() || brake->second.until <= SteadyNow();
}

absl::Status Feeder::Take(JobStore::Transaction& store, const std::string& line, int64_t most,
                          Claimed& claimed) {
  if (const auto brake = brakes_.find(line); brake != brakes_.end()) {
    most = 1;
    brake->second.wait = std::min(2 * brake->second.wait, kHardestBrake);
    brake->second.until = SteadyNow() + brake->second.wait;
  }
  SLUICE_ASSIGN_OR_RETURN(next, store.Take({line, FirstInTurn(lines_[line].turns++),
                                            static_cast<size_t>(most), kMostBytesAtOnce},
                                           claimed.jobs));
  if (next) {
    lines_[line].due = *next;
  } else {
    lines_.erase(line);
  }
  return absl::OkStatus();
}

// The lanes of one pool share its room evenly, and take turns to go first.
absl::Status Feeder::ClaimForPool(JobStore::Transaction& store,
                                  const std::vector<std::string>& lines, Claimed& claimed) {
  PoolAccount& account = AccountOf(claimed.pool);
  account.widest_batch = 1;
  for (const std::string& line : lines) {
    account.widest_batch = std::max<int64_t>(account.widest_batch, layout_->Find(line)->batch_size);
  }
  const int64_t room = Allowance(claimed.pool, account, SteadyNow()) - account.held;
  int64_t bytes = account.waiting_bytes;
  for (int64_t left = std::ssize(lines);
       left > 0 && std::ssize(claimed.jobs) < room && bytes < kMostWaitingBytes; --left) {
    const size_t before = claimed.jobs.size();
    const int64_t share = (room - std::ssize(claimed.jobs) + left - 1) / left;
    SLUICE_RETURN_IF_ERROR(Take(store, lines[account.turn++ % lines.size()], share, claimed));
    for (const StoredJob& job : std::span(claimed.jobs).subspan(before)) {
      bytes += std::ssize(job.body);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Feeder::Claimed>> Feeder::Claim(JobStore::Transaction& store,
                                                           WallTime now) {
  std::vector<Claimed> claims;
  if (SteadyNow() < alone_until_) return claims;
  if (!has_suspect_ && IsDue(kLastChanceLine, now)) {
    SLUICE_RETURN_IF_ERROR(Take(store, kLastChanceLine, 1, claims.emplace_back()));
    return claims;
  }
  if (!has_suspect_ && IsDue(kSuspectsLine, now)) {
    SLUICE_RETURN_IF_ERROR(Take(store, kSuspectsLine, 1, claims.emplace_back()));
  }

  std::map<std::string, std::vector<std::string>> due_by_pool;
  for (const auto& [name, line] : lines_) {
    if (name == kSuspectsLine || name == kLastChanceLine || !IsDue(name, now)) continue;
    if (const Layout::Lane* lane = layout_->Find(name)) due_by_pool[lane->pool].push_back(name);
  }
  for (const auto& [pool, lines] : due_by_pool) {
    SLUICE_RETURN_IF_ERROR(ClaimForPool(store, lines, claims.emplace_back(Claimed{pool})));
  }
  return claims;
}

std::vector<Transition> Feeder::Start(std::vector<Claimed>&& claims) {
  const std::shared_ptr<const Routes> routes = dispatcher_.routes();
  std::vector<Transition> misplaced;
  std::vector<StoredTicket*> tickets;
  std::shared_ptr<const Caller> caller;
  for (auto& [meant_pool, jobs] : claims) {
    for (StoredJob& job : jobs) {
      const std::shared_ptr<const Route> route = routes->Match(job.category);
      if (meant_pool.empty() && route == nullptr) {
        misplaced.push_back(PassOver(std::move(job)));
        continue;
      }
      const std::string pool = route == nullptr ? "" : route->pool.name();
      if (meant_pool.empty() ? Allowance(pool, AccountOf(pool), SteadyNow()) == 0
                             : pool != meant_pool) {
        misplaced.push_back(Redirect(std::move(job), route.get()));
        continue;
      }
      if (caller == nullptr || caller->name != job.caller) {
        Offer(tickets);
        caller = std::make_shared<Caller>(Caller{job.caller});
      }
      tickets.push_back(Hold(std::move(job), caller, pool));
    }
  }
  Offer(tickets);
  TakeBackSurplus();
  return misplaced;
}

// Another replica may have its category. It keeps its standing, and goes to the back of its line.
Transition Feeder::PassOver(StoredJob suspect) {
  brakes_.try_emplace(suspect.line(), Brake{kFirstBrake, SteadyNow() + kLongestOverfull});
  const std::string lane = suspect.lane;
  Transition transition = GiveBack(std::move(suspect), lane);
  transition.job.time = listener_.Now();
  return transition;
}

StoredTicket* Feeder::Hold(StoredJob job, std::shared_ptr<const Caller> caller,
                           const std::string& pool) {
  has_suspect_ = has_suspect_ || job.crashes >= kCrashesOfASuspect;
  if (job.crashes >= kCrashesBeforeLastChance) alone_until_ = SteadyNow() + kLongestAlone;
  auto* ticket = new StoredTicket(std::move(job), std::move(caller), listener_);
  PoolAccount& account = AccountOf(pool);
  ticket->account = accounts_[pool];
  ++account.held;
  account.waiting_bytes += static_cast<int64_t>(ticket->bytes);
  return ticket;
}

void Feeder::Offer(std::vector<StoredTicket*>& tickets) {
  if (tickets.empty()) return;
  held_.Add(tickets);
  dispatcher_.Dispatch(StoreOrigin(*tickets.front()->caller),
                       std::vector<Ticket*>(tickets.begin(), tickets.end()));
  tickets.clear();
}

// For a pool whose jobs were quick when they were claimed, and have turned slow.
void Feeder::TakeBackSurplus() {
  const TimePoint now = SteadyNow();
  for (const auto& [name, account] : accounts_) {
    const auto slots = layout_->slots.find(name);
    if (slots == layout_->slots.end() || account->held <= slots->second * account->widest_batch) {
      account->recheck = kNever;
    } else if (account->recheck == kNever) {
      account->recheck = now + kLongestOverfull;
    } else if (now >= account->recheck) {
      account->recheck = now + kLongestOverfull;
      if (account->held <= 2 * Allowance(name, *account, now)) continue;
      for (const auto& pool : pools_.pools()) {
        if (pool->name() == name) pool->ReturnReserve();
      }
    }
  }
}

void Feeder::OnEnded(const StoredTicket& ticket) {
  PoolAccount& account = *ticket.account;
  --account.held;
  if (ticket.is_suspect) {
    has_suspect_ = false;
    brakes_.erase(kSuspectsLine);
    brakes_.erase(kLastChanceLine);
    alone_until_ = {};
  }
  if (!ticket.has_begun()) {
    account.waiting_bytes -= static_cast<int64_t>(ticket.bytes);
  } else if (ticket.job.error != nullptr && ticket.job.error->blame == Error::Blame::kNotBegun) {
    brakes_.try_emplace(ticket.lane, Brake{kFirstBrake, SteadyNow() + kFirstBrake});
  } else {
    ++account.ended;
    if (!brakes_.empty()) brakes_.erase(ticket.lane);
  }
}

void Feeder::Release(std::span<StoredTicket* const> tickets) {
  held_.Remove(tickets);
  for (const StoredTicket* ticket : tickets) delete ticket;
}

Duration Feeder::TimeToNextClaim(WallTime now) {
  const TimePoint steady = SteadyNow();
  Duration wait = kForever;
  for (const auto& [name, account] : accounts_) {
    if (account->recheck != kNever) wait = std::min(wait, account->recheck - steady);
  }
  if (steady < alone_until_) return std::min(wait, alone_until_ - steady);
  for (const auto& [name, line] : lines_) {
    if (!CouldTake(name, steady)) continue;
    const auto brake = brakes_.find(name);
    wait = std::min(
        wait, std::max(line.due - now,
                       brake == brakes_.end() ? Duration::zero() : brake->second.until - steady));
  }
  return wait;
}

bool Feeder::CouldTake(const std::string& line, TimePoint now) {
  if (line == kSuspectsLine || line == kLastChanceLine) return !has_suspect_;
  const Layout::Lane* lane = layout_->Find(line);
  if (lane == nullptr) return false;
  PoolAccount& account = AccountOf(lane->pool);
  return account.held < Allowance(lane->pool, account, now) &&
         account.waiting_bytes < kMostWaitingBytes;
}

}  // namespace sluice
