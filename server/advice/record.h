#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "pools/snapshot.h"

namespace sluice {

// What a pool did in one second.
struct Second {
  bool operator==(const Second&) const = default;
  bool is_idle() const { return offered == 0 && busy == 0 && ran == 0; }

  // Jobs.
  float offered = 0;
  float refused = 0;
  float ran = 0;
  float ran_whole = 0;  // To their own end.
  // Seconds.
  float busy = 0;
  float cpu = 0;
  float run_sum = 0;
  float whole_sum = 0;
  float whole_squares = 0;
  float wait_p50 = 0;
  float wait_p99 = 0;
  float run_p50 = 0;
  float run_p99 = 0;
  // At its end. The backlog takes in streamed jobs that wait for room.
  float concurrency = 0;
  float queue = 0;
  float backlog = 0;
  float crowding = 0;  // The share of the processors that all work used. 0 if the pool was idle.
};

// The time that a `share` of those between two readings did not pass. None if there were none.
std::optional<float> Percentile(const Histogram& before, const Histogram& after, double share);

// One pool's past. Ticks count the seconds since the server started.
class Record {
 public:
  static constexpr int64_t kSecondsKept = int64_t{15} * 60;
  static constexpr size_t kRecentSeconds = 10;

  struct Reading {
    TimePoint time;
    PoolSnapshot pool;
    int64_t backlog = 0;
  };

  // For a pool that was made since `time`.
  explicit Record(TimePoint time) : recent_{{time}} {}

  void Add(int64_t tick, Reading reading, float crowding);

  // The last reading, and the one kRecentSeconds before it.
  const Reading& now() const { return recent_.back(); }
  const Reading& lately() const { return recent_.front(); }
  int64_t last_tick() const { return last_tick_; }

  // Calls `visit(tick, second)` from `first` on, in order, for the ticks that it has.
  void Visit(int64_t first, auto visit) const {
    for (size_t i = 0; i < runs_.size(); ++i) {
      const int64_t end = i + 1 < runs_.size() ? runs_[i + 1].first : last_tick_ + 1;
      for (int64_t tick = std::max(first, runs_[i].first); tick < end; ++tick)
        visit(tick, runs_[i].second);
    }
  }
  // `count` means over the last `span` ticks, or peaks.
  std::vector<float> Points(int64_t span, int64_t count, bool peaks, auto value_of) const {
    std::vector<float> points(count);
    std::vector<float> ticks(count);
    const int64_t first = last_tick_ + 1 - span;
    Visit(first, [&](int64_t tick, const Second& second) {
      const int64_t i = (tick - first) * count / span;
      const float value = std::invoke(value_of, second);
      points[i] = peaks ? std::max(points[i], value) : points[i] + (value - points[i]) / ++ticks[i];
    });
    return points;
  }
  bool is_quiet() const {
    return runs_.size() == 1 && runs_.front().second.is_idle() &&
           now().pool.queue_depth + now().backlog == 0;
  }

 private:
  std::deque<Reading> recent_;
  // Each stands from its tick until the next, so an idle pool costs nothing.
  std::deque<std::pair<int64_t, Second>> runs_;
  int64_t last_tick_ = 0;
};

}  // namespace sluice
