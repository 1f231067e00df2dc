#include "server/advice/diagnosis.h"

#include <cmath>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "server/base/text.h"
#include "server/base/units.h"

namespace sluice {
namespace {

constexpr int64_t kShortestSpan = 60;
constexpr int64_t kTrendPoints = 30;
constexpr int64_t kMostSeriesPoints = 180;
constexpr double kBusyShare = 0.8;
constexpr double kFailingShare = 0.1;
constexpr Duration kLongWait = std::chrono::seconds(1);

// In the order of RejectReason.
constexpr std::array<const char*, kRejectReasonNames.size()> kRefusalCauses = {
    "its queue was full",
    "its queue had no more memory",
    "the server is shutting down",
    "they waited past max_queue_wait",
    "they could not meet their deadlines",
    "its queue was full, and the busiest caller gave way",
    "a caller had its share of a full queue",
};

std::string Percent(double share) {
  return share < 0.01 ? "under 1%" : absl::StrCat(std::lround(100 * std::min(share, 1.0)), "%");
}

std::pair<v1::Condition, std::string> Judge(const Record& record) {
  const PoolSnapshot& old = record.lately().pool;
  const PoolSnapshot& pool = record.now().pool;
  const auto gain = [&](auto of) { return static_cast<double>(of(pool.totals) - of(old.totals)); };
  const double offered = gain([](auto& totals) { return totals.submitted; });
  const double refused = gain([](auto& totals) { return totals.rejected(); });
  const double ran = gain([](auto& totals) { return totals.run.count(); });
  const double failed = gain([](auto& totals) {
    return totals.ended(Outcome::kFailed) + totals.ended(Outcome::kTimedOut);
  });
  const int64_t waiting = pool.queue_depth + pool.waiting_for_room + record.now().backlog;
  const std::string waiters = Counted(waiting, "job waits", "jobs wait");
  const int slots = pool.options.concurrency();
  const Duration window = record.now().time - record.lately().time;
  const double use =
      slots == 0 ? 0 : (pool.busy_seconds - old.busy_seconds) / Seconds(window) / slots;

  if (refused > 0) {
    std::array<uint64_t, kRefusalCauses.size()> counts{};
    for (size_t i = 0; i < counts.size(); ++i)
      counts[i] = pool.totals.rejections[i] - old.totals.rejections[i];
    const char* cause =
        kRefusalCauses[std::max_element(counts.begin(), counts.end()) - counts.begin()];
    return {
        v1::CONDITION_REFUSING,
        absl::StrCat("Refused ", Percent(refused / std::max(offered, refused)),
                     " of its latest jobs: ", pool.options.paused ? "it is paused" : cause, ".")};
  }
  if (pool.options.paused) return {v1::CONDITION_PAUSED, absl::StrCat("Paused; ", waiters, ".")};
  if (waiting > 0 && ran == 0 &&
      pool.oldest_running >= std::chrono::seconds(Record::kRecentSeconds)) {
    return {v1::CONDITION_STALLED,
            absl::StrCat("No job has ended lately, one has run for ", Roughly(pool.oldest_running),
                         ", and ", waiters, ".")};
  }
  if (const double ended = gain([](auto& totals) { return totals.finished(); });
      failed > kFailingShare * ended) {
    return {v1::CONDITION_FAILING,
            absl::StrCat("Of its jobs, ", Percent(failed / ended), " fail or time out.")};
  }
  if (pool.oldest_queued >= kLongWait ||
      (pool.queue_size > 0 && 2 * pool.queue_depth > pool.queue_size)) {
    return {v1::CONDITION_QUEUEING,
            absl::StrCat(waiters, ", the oldest for ", Roughly(pool.oldest_queued), ".")};
  }
  if (waiting > pool.queue_depth && pool.running >= slots) {
    return {v1::CONDITION_QUEUEING, absl::StrCat("Every slot is taken, and ", waiters, ".")};
  }
  if (use >= kBusyShare)
    return {v1::CONDITION_BUSY, absl::StrCat("Uses ", Percent(use), " of its slots.")};
  return {offered + ran + pool.running > 0 ? v1::CONDITION_FINE : v1::CONDITION_IDLE, ""};
}

std::string Trend(const Record& record, bool to_peak, auto value_of) {
  const std::vector<float> points =
      record.Points(ChartSpan(record.last_tick()), kTrendPoints, to_peak, value_of);
  const float peak = *std::max_element(points.begin(), points.end());
  std::string bytes;
  if (peak == 0) return bytes;
  for (const float point : points) {
    bytes.push_back(static_cast<char>(
        static_cast<uint8_t>(std::ceil(255 * std::min(1.F, to_peak ? point / peak : point)))));
  }
  return bytes;
}

float Share(float part, float whole) { return whole > 0 ? part / whole : 0; }

}  // namespace

int64_t ChartSpan(int64_t last_tick) {
  const int64_t minutes = last_tick / kShortestSpan + 1;
  return std::min(minutes * kShortestSpan, Record::kSecondsKept);
}

v1::PoolLoad Diagnose(const Record& record) {
  const PoolTotals& old = record.lately().pool.totals;
  const PoolSnapshot& pool = record.now().pool;
  const double seconds = std::max(1.0, Seconds(record.now().time - record.lately().time));
  v1::PoolLoad load;
  load.set_name(pool.name);
  auto [condition, finding] = Judge(record);
  load.set_condition(condition);
  load.set_finding(std::move(finding));
  load.set_running(pool.running);
  load.set_concurrency(pool.options.concurrency());
  load.set_queue(pool.queue_depth);
  load.set_queue_size(pool.queue_size);
  load.set_backlog(record.now().backlog);
  load.set_offered(
      static_cast<float>(static_cast<double>(pool.totals.submitted - old.submitted) / seconds));
  load.set_refused(
      static_cast<float>(static_cast<double>(pool.totals.rejected() - old.rejected()) / seconds));
  if (auto time = Percentile(old.queue_wait, pool.totals.queue_wait, 0.5)) load.set_wait_p50(*time);
  if (auto time = Percentile(old.queue_wait, pool.totals.queue_wait, 0.99))
    load.set_wait_p99(*time);
  if (auto time = Percentile(old.run, pool.totals.run, 0.5)) load.set_run_p50(*time);
  if (auto time = Percentile(old.run, pool.totals.run, 0.99)) load.set_run_p99(*time);
  if (record.is_quiet()) return load;
  load.set_use_trend(
      Trend(record, false, [](auto& second) { return Share(second.busy, second.concurrency); }));
  load.set_queue_trend(
      Trend(record, true, [](auto& second) { return second.queue + second.backlog; }));
  load.set_refusal_trend(
      Trend(record, false, [](auto& second) { return Share(second.refused, second.offered); }));
  return load;
}

// Within a condition the order is by name, so that rows do not jump about.
bool IsWorse(const v1::PoolLoad& a, const v1::PoolLoad& b) {
  const auto rank = [](const v1::PoolLoad& load) {
    return std::pair(load.condition(), std::lround(4 * Share(load.refused(), load.offered())));
  };
  return rank(a) != rank(b) ? rank(a) > rank(b) : a.name() < b.name();
}

std::vector<v1::Series> SeriesOf(const Record& record) {
  struct Source {
    const char* name;
    float Second::*value;
    bool peaks = false;
  };
  constexpr auto kSources = std::to_array<Source>({
      {"busy", &Second::busy},
      {"concurrency", &Second::concurrency, true},
      {"cpu", &Second::cpu},
      {"queue", &Second::queue, true},
      {"backlog", &Second::backlog, true},
      {"offered", &Second::offered},
      {"ran", &Second::ran},
      {"refused", &Second::refused},
      {"wait_p50", &Second::wait_p50, true},
      {"wait_p99", &Second::wait_p99, true},
      {"run_p50", &Second::run_p50, true},
      {"run_p99", &Second::run_p99, true},
  });
  const int64_t span = ChartSpan(record.last_tick());
  const int64_t step = (span + kMostSeriesPoints - 1) / kMostSeriesPoints;
  std::vector<v1::Series> all;
  for (const Source& source : kSources) {
    const std::vector<float> points = record.Points(span, span / step, source.peaks, source.value);
    all.emplace_back().set_name(source.name);
    all.back().mutable_values()->Assign(points.begin(), points.end());
  }
  return all;
}

}  // namespace sluice
