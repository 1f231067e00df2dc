#include "server/advice/sizing.h"

#include <gtest/gtest.h>

#include <queue>
#include <random>

namespace sluice {
namespace {

// The share of jobs that wait longer than `wait`, with a mean run time of 1.
double LateShare(int threads, double load, double spread, double wait) {
  constexpr int kJobs = 100'000;
  std::mt19937_64 random(threads);
  std::exponential_distribution gap(load);
  std::gamma_distribution run(1 / spread, spread);
  std::priority_queue free_at{std::greater<>(), std::vector<double>(threads)};
  double now = 0;
  int late = 0;
  for (int job = 0; job < kJobs; ++job) {
    now += gap(random);
    const double start = std::max(now, free_at.top());
    free_at.pop();
    free_at.push(start + run(random));
    late += start - now > wait ? 1 : 0;
  }
  return static_cast<double>(late) / kJobs;
}

TEST(SizingTest, AgreesWithASimulatedQueue) {
  for (const double load : {0.5, 4.0, 60.0}) {
    for (const double spread : {0.01, 1.0, 4.0}) {
      for (const double wait : {0.05, 1.0}) {
        SCOPED_TRACE(testing::Message() << load << " " << spread << " " << wait);
        const int threads = ThreadsNeeded(load, 1, spread, wait, kNoCountLimit);
        EXPECT_LT(LateShare(threads, load, spread, wait), 0.07);
        const int too_few = (2 * threads - 1) / 3;
        EXPECT_TRUE(too_few == 0 || LateShare(too_few, load, spread, wait) > 0.04) << threads;
      }
    }
  }
}

// Four threads, and 50 jobs a second of 10 ms for as long as `step` leaves that as it is.
v1::Advice AdviceAfter(auto step) {
  Record record{TimePoint()};
  Record::Reading reading;
  for (int64_t tick = 0; tick < 20; ++tick) {
    reading.time += std::chrono::seconds(1);
    reading.pool.totals.submitted += 50;
    for (int ended = step(tick, reading); ended > 0; --ended) {
      reading.pool.totals.run.Add(std::chrono::milliseconds(10));
      reading.pool.busy_seconds += 0.01;
    }
    record.Add(tick, reading, 0);
  }
  return Advise(record, PoolOptions::Fixed(4), {std::chrono::milliseconds(100), 2});
}

TEST(SizingTest, JobsThatHangAreNotTakenForEnoughThreads) {
  const auto hang = [](int64_t tick, Record::Reading& reading) {
    if (tick < 10) return 50;
    reading.pool.busy_seconds += 4;
    reading.pool.queue_depth += 50;
    return 0;
  };
  EXPECT_EQ(AdviceAfter(hang).verdict(), v1::VERDICT_THREADS_WILL_NOT_HELP);
}

TEST(SizingTest, OneBulkIsNoRateOfArrivalButSteadyGrowthIs) {
  const auto bulk = [](int64_t tick, Record::Reading& reading) {
    return reading.backlog += tick == 15 ? 20'000 : 0, 50;
  };
  const auto growth = [](int64_t /*tick*/, Record::Reading& reading) {
    return reading.backlog += 1000, 50;
  };
  EXPECT_EQ(AdviceAfter(bulk).verdict(), v1::VERDICT_ENOUGH_THREADS);
  EXPECT_EQ(AdviceAfter(growth).threads(), 13);
}

TEST(SizingTest, APercentileOfEqualTimesIsThatTime) {
  for (const Duration time : {Duration(30'000), Duration(101'000'000), Duration(240'000'000)}) {
    Histogram after;
    for (int i = 0; i < 100; ++i) after.Add(time);
    EXPECT_NEAR(Percentile({}, after, 0.5).value_or(0), Seconds(time), Seconds(time) / 100);
  }
  EXPECT_FALSE(Percentile({}, {}, 0.5));
}

TEST(SizingTest, ARecordKeepsFifteenMinutes) {
  Record record{TimePoint()};
  PoolSnapshot pool;
  for (int64_t tick = 0; tick < 2000; ++tick) {
    pool.totals.submitted += tick / 10;
    record.Add(tick, {TimePoint() + std::chrono::seconds(tick + 1), pool}, 0);
  }
  const std::vector<float> points =
      record.Points(Record::kSecondsKept, 90, false, &Second::offered);
  EXPECT_EQ(points.front(), 110);
  EXPECT_EQ(points.back(), 199);
  EXPECT_EQ(record.Points(2000, 200, true, &Second::offered)[100], 0);
}

}  // namespace
}  // namespace sluice
