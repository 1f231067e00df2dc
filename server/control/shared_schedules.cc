#include "server/control/shared_schedules.h"

#include <algorithm>

#include "server/base/status_macros.h"

namespace sluice {
namespace {

constexpr Duration kLongestBetweenLooks = std::chrono::milliseconds(500);

WallTime Later(WallTime time, Duration wait) {
  return wait == kForever ? WallTime::max() : time + wait;
}

}  // namespace

void SharedSchedules::Apply(const Configs& schedules) {
  for (const auto& [name, config] : schedules) metrics_.ForSchedule(name);
  if (MutexLock lock(mutex_); !stopped_) wanted_ = schedules;
  look_.DoWithin(Duration::zero());
}

void SharedSchedules::Stop() {
  MutexLock lock(mutex_);
  stopped_ = true;
  wanted_.clear();
}

void SharedSchedules::Look() {
  Configs wanted;
  std::set<std::string> running;
  {
    MutexLock lock(mutex_);
    wanted = wanted_;
    running = running_;
  }
  if (wanted.empty() && added_.empty()) return;
  const WallTime next =
      TendAll(wanted, running).value_or(WallTime::max());  // The heartbeat logs it.
  look_.DoWithin(std::clamp(next - group_.Now(), Duration::zero(), kLongestBetweenLooks));
}

absl::StatusOr<WallTime> SharedSchedules::TendAll(const Configs& wanted,
                                                  const std::set<std::string>& running) {
  for (const auto& [name, config] : wanted) {
    if (added_.contains(name) && added_[name] == config) continue;
    const Cadence& cadence = config.cadence;
    const Duration period = std::min(cadence.every, cadence.pause_between);
    const WallTime now = group_.Now();
    SLUICE_RETURN_IF_ERROR(group_.AddSchedule(name, now + cadence.initial_delay,
                                              Later(now, std::max(cadence.initial_delay, period))));
    added_[name] = config;
  }
  SLUICE_ASSIGN_OR_RETURN(ticks, group_.Ticks());
  WallTime next = WallTime::max();
  for (auto& [name, tick] : ticks) {
    const auto config = added_.find(name);
    if (config == added_.end()) continue;
    if (tick.runner == group_.replica() && !running.contains(name)) {
      const Duration pause = config->second.cadence.pause_between;
      const GroupStore::Tick freed{pause == kForever ? tick.due : group_.Now() + pause};
      SLUICE_RETURN_IF_ERROR(group_.MoveTick(name, std::exchange(tick, freed), freed).status());
    }
    if (!wanted.contains(name)) continue;
    SLUICE_ASSIGN_OR_RETURN(due, Tend(name, config->second, tick, running.contains(name)));
    next = std::min(next, due);
  }
  return next;
}

absl::StatusOr<WallTime> SharedSchedules::Tend(const std::string& name,
                                               const ScheduleConfig& config, GroupStore::Tick tick,
                                               bool runs_here) {
  const WallTime now = group_.Now();
  if (tick.due > now) return tick.due;
  const bool is_free = tick.runner == 0 && !runs_here;
  const Duration every = config.cadence.every;
  if (every == kForever && !is_free) return WallTime::max();
  const int64_t missed = (now - tick.due) / every;
  const GroupStore::Tick next{every == kForever ? Later(now, config.cadence.pause_between)
                                                : tick.due + (missed + 1) * every,
                              is_free ? group_.replica() : tick.runner};
  SLUICE_ASSIGN_OR_RETURN(won, group_.MoveTick(name, tick, next));
  if (!won) return now;
  metrics_.ForSchedule(name).skipped_ticks += missed + (is_free ? 0 : 1);
  if (is_free) Fire(name, config);
  return next.due;
}

void SharedSchedules::Fire(const std::string& name, const ScheduleConfig& config) {
  ScheduleCounts& counts = metrics_.ForSchedule(name);
  ++counts.runs;
  {
    MutexLock lock(mutex_);
    running_.insert(name);
  }
  offer_(name, config, [this, name, &counts](bool succeeded) {
    if (!succeeded) ++counts.failures;
    {
      MutexLock lock(mutex_);
      running_.erase(name);
    }
    look_.DoWithin(Duration::zero());
  });
}

}  // namespace sluice
