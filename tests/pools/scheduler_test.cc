#include <stdexcept>

#include "pools/scheduler.h"
#include "tests/pools/testing.h"

namespace sluice {
namespace {

class SchedulerTest : public PoolFixture {
 protected:
  ~SchedulerTest() override { End(true); }

  Scheduler::Handle Add(const Cadence& cadence) {
    return *scheduler.Add(
        cadence, [this](Scheduler::Done run) { done = std::move(run); }, &counts);
  }
  void End(bool succeeded) {
    if (done) std::exchange(done, nullptr)(succeeded);
  }

  ScheduleCounts counts;
  Scheduler::Done done;
  Scheduler scheduler{time.timers};
};

TEST_F(SchedulerTest, AOneShotRunsOnceAndNeverEarly) {
  Add({.initial_delay = 1s});
  time.Advance(1s - 1ns);
  EXPECT_EQ(counts.runs, 0);
  time.Advance(1ns);
  End(true);
  time.Advance(1h);
  EXPECT_EQ(counts.runs, 1);
}

TEST_F(SchedulerTest, AFixedRateKeepsItsRhythmAndSkipsTicks) {
  Add({.initial_delay = 10s, .every = 10s});
  time.Advance(13s);
  time.Advance(7s);  // The run is still under way.
  EXPECT_EQ(std::pair(counts.runs.load(), counts.skipped_ticks.load()), std::pair(1UL, 1UL));
  End(false);
  time.Advance(35s);  // The ticks at 30 and 40 are missed, and that at 50 runs.
  EXPECT_EQ(std::pair(counts.runs.load(), counts.skipped_ticks.load()), std::pair(2UL, 3UL));
  End(true);
  time.Advance(5s);
  EXPECT_EQ(counts.runs, 3);
  EXPECT_EQ(counts.failures, 1);
}

TEST_F(SchedulerTest, APauseCountsFromTheEndOfARun) {
  Add({.pause_between = 10s});
  time.Advance(0s);
  time.Advance(1h);
  End(true);
  time.Advance(10s - 1ns);
  EXPECT_EQ(counts.runs, 1);
  time.Advance(1ns);
  EXPECT_EQ(counts.runs, 2);
  EXPECT_EQ(counts.skipped_ticks, 0);
}

TEST_F(SchedulerTest, ItGoesOnAfterAThrowAndAfterARefusal) {
  Make({.queue_size = 0});
  ASSERT_TRUE(scheduler
                  .Add(
                      {1s, 1s}, *pool, [] { throw std::runtime_error(""); }, &counts)
                  .ok());
  Blocker& in_the_way = Start();
  time.Advance(1s);
  EXPECT_EQ(counts.failures, 1);
  in_the_way.Finish();
  for (const uint64_t failures : {2, 3}) {
    time.Advance(1s);
    Await([&] { return counts.failures == failures; });
  }
  EXPECT_EQ(pool->Snapshot().totals.ended(Outcome::kFailed), 2);
}

TEST_F(SchedulerTest, CancelAndShutdownDropWhatIsNotDue) {
  const Scheduler::Handle waiting = Add({.initial_delay = 1s});
  const Scheduler::Handle running = Add({.pause_between = 1s});
  time.Advance(0s);
  scheduler.Cancel(waiting);
  scheduler.Cancel(running);
  EXPECT_EQ(waiting.use_count(), 1);
  End(true);
  time.Advance(1h);
  Add({.initial_delay = 1s});
  scheduler.Shutdown();
  time.Advance(1h);
  EXPECT_EQ(counts.runs, 1);
  EXPECT_TRUE(absl::IsUnavailable(scheduler.Add({}, [](Scheduler::Done) {}).status()));
}

TEST_F(SchedulerTest, ABadCadenceIsNamed) {
  EXPECT_EQ(Cadence{.every = 0s}.Validate().message(), "every must be 1ms or more");
  EXPECT_EQ(Cadence{.pause_between = -1s}.Validate().message(),
            "pause_between must be 1ms or more");
  EXPECT_FALSE((Cadence{.every = 1s, .pause_between = 1s}.Validate().ok()));
  EXPECT_FALSE(Cadence{.initial_delay = -1s}.Validate().ok());
}

}  // namespace
}  // namespace sluice
