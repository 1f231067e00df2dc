#include <sys/resource.h>
#include <unistd.h>

#include <stdexcept>

#include "pools/async.h"
#include "pools/coarse_clock.h"
#include "pools/scheduler.h"
#include "tests/pools/testing.h"

namespace sluice {
namespace {

using LibraryTest = PoolFixture;

std::string Header(absl::string_view name) {
  const std::shared_ptr<Context> context = Context::Current();
  return std::string(context == nullptr ? "no context" : context->Header(name).value_or("absent"));
}

int Nice() { return getpriority(PRIO_PROCESS, gettid()) - getpriority(PRIO_PROCESS, getpid()); }

TEST_F(LibraryTest, AFutureHoldsTheValueOrWhyThereIsNone) {
  Make({.queue_size = 0});
  EXPECT_EQ(**Async(*pool, [] { return std::make_unique<int>(7); }).get(), 7);
  EXPECT_TRUE(Async(*pool, [] {}).get().ok());
  EXPECT_EQ(Async(*pool, [] { throw std::runtime_error("boom"); }).get().message(), "boom");
  EXPECT_TRUE(absl::IsNotFound(Async(*pool, [] { return absl::NotFoundError(""); }).get()));

  std::atomic<bool> running = false;
  const auto until_stopped = [&](const std::stop_token& stop) {
    running = true;
    Await([&] { return stop.stop_requested(); });
    return 1;
  };
  auto stopped = Async(*pool, until_stopped, {.timeout = 1s});
  Await([&] { return running.load(); });
  EXPECT_TRUE(absl::IsResourceExhausted(Async(*pool, [] { return 1; }).get().status()));
  time.Advance(1s);
  EXPECT_TRUE(absl::IsDeadlineExceeded(stopped.get().status()));
}

TEST_F(LibraryTest, TheContextReachesNestedAndDelayedTasksAndIsThenGone) {
  Make(PoolOptions::Fixed(1));
  Scheduler scheduler(time.timers);
  const auto context = std::make_shared<Context>(Headers{{"user", "ada"}});
  const auto answer = [](const char* name) {
    Context::Current()->SetResponseHeader(name, Header("user"));
  };
  {
    const ContextScope scope(context);
    Async(*pool, [&] {
      Async(*pool, [&] { answer("nested"); });
      return scheduler.Add({.initial_delay = 1s}, *pool, [&] { answer("delayed"); }).status();
    }).wait();
  }
  time.Advance(1s);
  EXPECT_EQ(*Async(*pool, [] { return Header("user"); }).get(), "no context");
  EXPECT_EQ(Context::Current(), nullptr);
  EXPECT_EQ(context->response_headers(), (Headers{{"nested", "ada"}, {"delayed", "ada"}}));
}

TEST_F(LibraryTest, TheShutdownListenerFiresOnceAfterQueuedWork) {
  Make(PoolOptions::Fixed(1));
  Blocker& running = Start();
  Blocker& queued = Submit();
  std::atomic<int> calls = 0;
  ASSERT_TRUE(pool->Shutdown([&] { calls += queued.ended ? 1 : 100; }).ok());
  EXPECT_TRUE(absl::IsFailedPrecondition(pool->Shutdown([&] { calls += 100; })));
  running.Finish();
  EXPECT_EQ(calls, 0);
  queued.Finish();
  pool.reset();
  EXPECT_EQ(calls, 1);
}

TEST_F(LibraryTest, TheShutdownListenerFiresAtOnceOnAPoolThatHasEnded) {
  Make(PoolOptions::Fixed(1));
  pool->Shutdown();
  bool called = false;
  ASSERT_TRUE(pool->Shutdown([&] { called = true; }).ok());
  EXPECT_TRUE(called);
}

TEST_F(LibraryTest, TasksAreListedInPagesAndCancelledById) {
  Make(PoolOptions::Fixed(1));
  Start({.id = 1});
  time.Advance(3s);
  for (const uint64_t id : {4, 2, 3}) Submit({.id = id});
  const std::vector<TaskSnapshot> page = pool->Tasks(0, 2);
  ASSERT_EQ(page.size(), 2);
  EXPECT_EQ(std::tuple(page[0].id, page[0].state, page[0].run_time),
            std::tuple(1, TaskSnapshot::State::kRunning, 3s));
  EXPECT_EQ(std::pair(page[1].id, page[1].state), std::pair(2UL, TaskSnapshot::State::kQueued));
  EXPECT_EQ(pool->Threads().at(0).task->id, 1);
  EXPECT_FALSE(pool->Cancel(3, "someone else"));
  EXPECT_TRUE(pool->Cancel(3));
  EXPECT_FALSE(pool->Cancel(3));
  EXPECT_EQ(pool->Tasks(3).at(0).id, 4);
}

TEST_F(LibraryTest, NiceChangesBothWaysAndNeverLeaksToAnotherPool) {
  Timers timers;
  const auto other = *Pool::Create("other", {}, timers);
  const auto niced = *Pool::Create("niced", {.nice = 5}, timers);
  EXPECT_EQ(*Async(*niced, Nice).get(), 5);
  EXPECT_EQ(*Async(*niced, [&] { return Async(*other, Nice).get(); }).get(), 0);
  for (const int nice : {7, 2, 0}) {
    ASSERT_TRUE(niced->Reconfigure({.nice = nice}).ok());
    EXPECT_EQ(*Async(*niced, Nice).get(), nice);
  }
}

TEST_F(LibraryTest, TheCoarseClockIsAtMostOneIntervalBehind) {
  const CoarseClock coarse(time.timers);
  const CoarseClock exact(time.timers, Duration::zero());
  const TimePoint start = coarse.Now();
  time.Advance(199ms);
  EXPECT_EQ(coarse.Now(), start);
  EXPECT_EQ(exact.Now(), start + 199ms);
  time.Advance(1ms);
  time.Advance(1h);
  EXPECT_EQ(coarse.Now(), time.Now());
}

}  // namespace
}  // namespace sluice
