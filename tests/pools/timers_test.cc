#include "pools/timers.h"

#include "tests/pools/testing.h"

namespace sluice {
namespace {

TEST(TimersTest, FireInOrderAndNeverEarly) {
  ManualTime time;
  std::string fired;
  Timer late(time.timers, [&] { fired += "late "; });
  Timer early(time.timers, [&] { fired += "early "; });
  late.FireBy(time.Now() + 2s);
  early.FireBy(time.Now() + 1s);
  time.Advance(1s - 1ns);
  EXPECT_EQ(fired, "");
  time.Advance(1h);
  time.Advance(1h);
  EXPECT_EQ(fired, "early late ");
}

TEST(TimersTest, TheEarliestSettingWins) {
  ManualTime time;
  int fired = 0;
  Timer timer(time.timers, [&] { ++fired; });
  for (const Duration wait : {3s, 1s, 2s}) timer.FireBy(time.Now() + wait);
  time.Advance(1s);
  EXPECT_EQ(fired, 1);
  time.Advance(1h);
  EXPECT_EQ(fired, 1);
}

TEST(TimersTest, CancelledAndDestroyedTimersDoNotFire) {
  ManualTime time;
  int fired = 0;
  Timer cancelled(time.timers, [&] { ++fired; });
  cancelled.FireBy(time.Now());
  cancelled.Cancel();
  Timer(time.timers, [&] { ++fired; }).FireBy(time.Now());
  time.Advance(1s);
  EXPECT_EQ(fired, 0);
}

TEST(TimersTest, TheThreadWakesForAnEarlierTimer) {
  Timers timers;
  std::atomic<TimePoint> fired = kNever;
  Timer distant(timers, [] {});
  Timer soon(timers, [&] { fired = std::chrono::steady_clock::now(); });
  distant.FireBy(timers.clock().Now() + 1h);
  const TimePoint due = timers.clock().Now() + 5ms;
  soon.FireBy(due);
  Await([&] { return fired.load() != kNever; });
  EXPECT_GE(fired.load(), due);
}

}  // namespace
}  // namespace sluice
