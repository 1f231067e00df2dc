#include "server/advice/record.h"

#include <cmath>

namespace sluice {
namespace {

double BucketStart(size_t i) { return i == 0 ? 0 : Seconds(Histogram::kBounds[i - 1]); }

// The last has no end, and is taken to reach a day or so.
double BucketWidth(size_t i) {
  return i < Histogram::kBounds.size() ? BucketStart(i + 1) - BucketStart(i) : 100 * BucketStart(i);
}

}  // namespace

// Buckets are wide, so it leans the values within each towards the end that gives the true mean.
// Cantelli's inequality then bounds the answer by the spread.
std::optional<float> Percentile(const Histogram& before, const Histogram& after, double share) {
  const auto count = [&](size_t i) {
    return static_cast<double>(after.counts[i] - before.counts[i]);
  };
  double total = 0;
  double least = 0;
  double room = 0;
  for (size_t i = 0; i < after.counts.size(); ++i) {
    total += count(i);
    least += count(i) * BucketStart(i);
    room += count(i) * BucketWidth(i);
  }
  if (total == 0) return std::nullopt;
  const double middle =
      std::clamp((after.sum_seconds - before.sum_seconds - least) / room, 0.0, 1.0);
  double rank = share * total;
  size_t i = 0;
  for (; rank > count(i); ++i) rank -= count(i);
  const double spread = std::min(middle, 1 - middle) * (1 - 1 / count(i));
  const double mean = (after.sum_seconds - before.sum_seconds) / total;
  const double variance =
      std::max(0.0, (after.sum_squares - before.sum_squares) / total - mean * mean);
  return std::min(BucketStart(i) + BucketWidth(i) * (middle + (2 * rank / count(i) - 1) * spread),
                  mean + std::sqrt(variance * share / (1 - share)));
}

void Record::Add(int64_t tick, Reading reading, float crowding) {
  const PoolSnapshot& old = now().pool;
  const PoolSnapshot& pool = reading.pool;
  const double elapsed = std::max(0.5, Seconds(reading.time - now().time));
  const auto rate = [&](auto before, auto after) {
    return static_cast<float>(std::max(0.0, static_cast<double>(after - before)) / elapsed);
  };
  Second second{
      .offered = rate(old.totals.submitted, pool.totals.submitted),
      .refused = rate(old.totals.rejected(), pool.totals.rejected()),
      .ran = rate(old.totals.run.count(), pool.totals.run.count()),
      .ran_whole = rate(old.totals.run.count() - old.totals.cut_runs,
                        pool.totals.run.count() - pool.totals.cut_runs),
      .busy = rate(old.busy_seconds, pool.busy_seconds),
      .run_sum = rate(old.totals.run.sum_seconds, pool.totals.run.sum_seconds),
      .whole_sum = rate(old.totals.run.sum_seconds - old.totals.cut_seconds,
                        pool.totals.run.sum_seconds - pool.totals.cut_seconds),
      .whole_squares = rate(old.totals.run.sum_squares - old.totals.cut_squares,
                            pool.totals.run.sum_squares - pool.totals.cut_squares),
      .wait_p50 = Percentile(old.totals.queue_wait, pool.totals.queue_wait, 0.5).value_or(0),
      .wait_p99 = Percentile(old.totals.queue_wait, pool.totals.queue_wait, 0.99).value_or(0),
      .run_p50 = Percentile(old.totals.run, pool.totals.run, 0.5).value_or(0),
      .run_p99 = Percentile(old.totals.run, pool.totals.run, 0.99).value_or(0),
      .concurrency = static_cast<float>(pool.options.concurrency()),
      .queue = static_cast<float>(pool.queue_depth),
      .backlog = static_cast<float>(reading.backlog + pool.waiting_for_room)};
  if (!second.is_idle()) {
    second.cpu = rate(old.cpu_seconds, pool.cpu_seconds);
    second.crowding = crowding;
  }
  if (runs_.empty() || runs_.back().second != second)
    runs_.emplace_back(runs_.empty() ? tick : last_tick_ + 1, second);
  last_tick_ = tick;
  while (runs_.size() > 1 && runs_[1].first <= tick - kSecondsKept) runs_.pop_front();
  recent_.push_back(std::move(reading));
  if (recent_.size() > kRecentSeconds + 1) recent_.pop_front();
}

}  // namespace sluice
