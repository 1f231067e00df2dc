#include "server/advice/recorder.h"

#include <fstream>

#include "server/advice/diagnosis.h"
#include "server/base/units.h"

namespace sluice {

// The machine's own figures miss a container's quota, and the pools' miss other programs.
float Recorder::Crowding(const std::vector<PoolSnapshot>& pools, double capacity) {
  constexpr int kIdleColumn = 3;
  constexpr int kIoWaitColumn = 4;
  constexpr int kColumns = 8;
  ProcessorTimes times;
  for (const PoolSnapshot& pool : pools) times.of_pools += pool.cpu_seconds;
  if (times.of_pools == times_.of_pools) return 0;
  std::ifstream stat("/proc/stat");
  stat.ignore(std::ssize("cpu"));
  double ticks = 0;
  for (int column = 0; column < kColumns && stat >> ticks; ++column) {
    times.all += ticks;
    if (column == kIdleColumn || column == kIoWaitColumn) times.idle += ticks;
  }
  const ProcessorTimes old = std::exchange(times_, times);
  const double machine =
      times.all > old.all ? 1 - (times.idle - old.idle) / (times.all - old.all) : 0;
  return static_cast<float>(std::max(machine, (times.of_pools - old.of_pools) / capacity));
}

void Recorder::Read() {
  Surroundings around = look_around_();
  std::vector<PoolSnapshot> pools = pools_.Snapshot();
  const TimePoint now = SteadyNow();
  const TimePoint before = std::exchange(last_time_, now);
  const float crowding = Crowding(pools, around.processors * Seconds(now - before));

  std::map<std::string, Record> old;  // Those of pools that have gone are destroyed unlocked.
  MutexLock lock(mutex_);
  old.swap(records_);
  loads_.reset();
  tick_ = std::max(tick_ + 1, (now - start_) / std::chrono::seconds(1));
  for (PoolSnapshot& pool : pools) {
    auto known = old.extract(pool.name);
    if (known && known.mapped().now().pool.totals.submitted <= pool.totals.submitted)
      records_.insert(std::move(known));
    Record& record = records_.try_emplace(pool.name, before).first->second;
    const int64_t backlog = around.backlogs[pool.name];
    record.Add(tick_, {now, std::move(pool), backlog}, crowding);
  }
  read_.DoWithin(start_ + std::chrono::seconds(tick_ + 1) - now);
}

std::shared_ptr<const v1::ListLoadsResponse> Recorder::Loads() {
  MutexLock lock(mutex_);
  if (loads_ != nullptr) return loads_;
  auto loads = std::make_shared<v1::ListLoadsResponse>();
  for (const auto& [name, record] : records_) *loads->add_pools() = Diagnose(record);
  std::sort(loads->mutable_pools()->pointer_begin(), loads->mutable_pools()->pointer_end(),
            [](const v1::PoolLoad* a, const v1::PoolLoad* b) { return IsWorse(*a, *b); });
  loads->mutable_trend_span()->set_seconds(ChartSpan(tick_));
  return loads_ = loads;
}

std::optional<Record> Recorder::RecordOf(const std::string& pool) const {
  MutexLock lock(mutex_);
  const auto record = records_.find(pool);
  return record == records_.end() ? std::nullopt : std::optional(record->second);
}

}  // namespace sluice
