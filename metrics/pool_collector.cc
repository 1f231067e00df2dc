#include "metrics/pool_collector.h"

#include <limits>

#include "absl/strings/str_cat.h"
#include "metrics/family.h"

namespace sluice {

using prometheus::MetricFamily;
using Type = prometheus::MetricType;

std::vector<MetricFamily> PoolCollector::Collect() const {
  const std::vector<PoolSnapshot> pools = registry_.Snapshot();
  std::vector<MetricFamily> families;

  const auto add_family = [&](Type type, const char* name, const char* help) -> MetricFamily& {
    return families.emplace_back(MetricFamily{absl::StrCat("sluice_pool_", name), help, type});
  };
  const auto add = [&](Type type, const char* name, const char* help, auto value_of) {
    MetricFamily& family = add_family(type, name, help);
    for (const PoolSnapshot& pool : pools) AddSeries(family, {{"pool", pool.name}}, value_of(pool));
  };
  const auto add_split = [&](const char* name, const char* help, const char* label,
                             std::span<const absl::string_view> values, auto counts) {
    MetricFamily& family = add_family(Type::Counter, name, help);
    for (const PoolSnapshot& pool : pools) {
      for (size_t i = 0; i < values.size(); ++i) {
        AddSeries(family, {{"pool", pool.name}, {label, std::string(values[i])}},
                  (pool.totals.*counts)[i]);
      }
    }
  };

  add(Type::Counter, "submitted_total", "Jobs offered to the pool, refused ones included.",
      [](auto& pool) { return pool.totals.submitted; });
  add_split("rejected_total", "Jobs turned away unstarted.", "reason", kRejectReasonNames,
            &PoolTotals::rejections);
  add_split("finished_total", "Jobs that ended in any other way than by being turned away.",
            "outcome", std::span(kOutcomeNames).first(Index(Outcome::kRejected)),
            &PoolTotals::outcomes);
  add(Type::Counter, "busy_seconds_total", "Time that jobs have run, unfinished ones included.",
      [](auto& pool) { return pool.busy_seconds; });
  add(Type::Counter, "cpu_seconds_total", "CPU time of the pool's threads and their children.",
      [](auto& pool) { return pool.cpu_seconds; });
  add(Type::Counter, "thread_start_failures_total", "Times that the system refused a new thread.",
      [](auto& pool) { return pool.totals.thread_start_failures; });

  add(Type::Gauge, "queue_depth", "Jobs that wait for a slot.",
      [](auto& pool) { return pool.queue_depth; });
  add(Type::Gauge, "queue_capacity", "How many jobs may wait. +Inf if there is no count limit.",
      [](auto& pool) {
        return pool.queue_size == kNoCountLimit ? std::numeric_limits<double>::infinity()
                                                : static_cast<double>(pool.queue_size);
      });
  add(Type::Gauge, "queue_bytes", "Memory that waiting jobs hold.",
      [](auto& pool) { return pool.queued_bytes; });
  add(Type::Gauge, "waiting_for_room_jobs", "Streamed jobs that wait outside a full queue.",
      [](auto& pool) { return pool.waiting_for_room; });
  add(Type::Gauge, "running_jobs", "Jobs that hold a slot.",
      [](auto& pool) { return pool.running; });
  add(Type::Gauge, "paused", "1 if the pool is paused.",
      [](auto& pool) { return pool.options.paused; });
  add(Type::Gauge, "threads", "Threads that exist.", [](auto& pool) { return pool.threads; });
  add(Type::Gauge, "active_threads", "Threads that are not idle.",
      [](auto& pool) { return pool.active_threads; });
  add(Type::Gauge, "largest_threads", "The most threads that have existed at once.",
      [](auto& pool) { return pool.largest_threads; });
  add(Type::Gauge, "core_threads", "The setting core, or size on a fixed pool.",
      [](auto& pool) { return pool.options.core; });
  add(Type::Gauge, "max_threads", "The setting max, or size on a fixed pool.",
      [](auto& pool) { return pool.options.max; });
  add(Type::Gauge, "oldest_queued_seconds", "How long the oldest waiting job has waited.",
      [](auto& pool) { return Seconds(pool.oldest_queued); });
  add(Type::Gauge, "oldest_running_seconds", "How long the oldest running job has run.",
      [](auto& pool) { return Seconds(pool.oldest_running); });

  add(Type::Histogram, "queue_wait_seconds", "Time from admission to start.",
      [](auto& pool) { return pool.totals.queue_wait; });
  add(Type::Histogram, "run_seconds", "Time from start to end.",
      [](auto& pool) { return pool.totals.run; });
  return families;
}

}  // namespace sluice
