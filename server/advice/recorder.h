#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "pools/registry.h"
#include "server/advice/record.h"
#include "server/base/chore.h"
#include "server/base/units.h"
#include "sluice/v1/admin.pb.h"

namespace sluice {

// Reads every pool once a second, and keeps its Record. Any thread may use it.
class Recorder {
 public:
  // What it needs besides the pools.
  struct Surroundings {
    std::map<std::string, int64_t> backlogs;
    int processors = 1;
  };

  Recorder(Registry& pools, Timers& timers, std::function<Surroundings()> look_around)
      : pools_(pools),
        look_around_(std::move(look_around)),
        read_("recorder", timers, [this] { Read(); }) {}

  // Takes the first reading before it returns.
  void Start() { Read(); }

  // Worst first. They are worked out once for each reading, however many ask.
  std::shared_ptr<const v1::ListLoadsResponse> Loads();
  // None for a pool that has not been read yet.
  std::optional<Record> RecordOf(const std::string& pool) const;

 private:
  struct ProcessorTimes {
    double idle = 0;
    double all = 0;
    double of_pools = 0;
  };

  void Read();
  float Crowding(const std::vector<PoolSnapshot>& pools, double capacity);

  Registry& pools_;
  const std::function<Surroundings()> look_around_;
  const TimePoint start_ = SteadyNow();
  // Read's own.
  TimePoint last_time_ = start_ - std::chrono::seconds(1);
  ProcessorTimes times_;

  mutable Mutex mutex_;
  std::map<std::string, Record> records_ ABSL_GUARDED_BY(mutex_);
  int64_t tick_ ABSL_GUARDED_BY(mutex_) = -1;
  std::shared_ptr<const v1::ListLoadsResponse> loads_ ABSL_GUARDED_BY(mutex_);

  Chore read_;  // Last, so that it is the first to be destroyed.
};

}  // namespace sluice
