#include "pools/pool.h"

#include <pthread.h>

#include <stdexcept>

#include "pools/execute.h"
#include "tests/pools/testing.h"

namespace sluice {
namespace {

using PoolTest = PoolFixture;

// Records which callbacks it gets.
class Recorder final : public Task {
 public:
  explicit Recorder(bool throws) : throws_(throws) {}

  absl::Status Run(Slot& /*slot*/) override {
    calls += "run ";
    if (throws_) throw std::runtime_error("boom");
    return absl::OkStatus();
  }
  void OnFailure(const absl::Status& status) noexcept override {
    calls += "failure(" + std::string(status.message()) + ") ";
  }
  void OnAfter() noexcept override { calls += "after"; }

  std::string calls;

 private:
  bool throws_;
};

TEST_F(PoolTest, CallbacksComeInTheDocumentedOrder) {
  Make(PoolOptions::Fixed(1));
  Recorder succeeds(false);
  Recorder throws(true);
  Recorder refused(false);
  pool->Submit(succeeds);
  pool->Submit(throws);
  pool->Shutdown();
  pool->AwaitTermination();
  pool->Submit(refused);
  EXPECT_EQ(succeeds.calls, "run after");
  EXPECT_EQ(throws.calls, "run failure(boom) after");
  EXPECT_EQ(refused.calls,
            "failure(pool 'test' is shutting down (queue depth 0, running 0 of 1)) after");
}

class CapacityTest : public PoolFixture,
                     public testing::WithParamInterface<std::tuple<PoolType, int, int>> {};

TEST_P(CapacityTest, AdmitsExactlySlotsPlusQueue) {
  const auto [type, slots, queue] = GetParam();
  Make({.type = type,
        .core = type == PoolType::kScaling ? 0 : slots,
        .max = type == PoolType::kConsumer ? slots + 5 : slots,
        .queue_size = queue});
  EXPECT_EQ(pool->Snapshot().threads, 0);
  for (int i = 0; i < slots + queue; ++i) ASSERT_FALSE(Submit().ended);
  const Blocker& extra = Submit();
  ASSERT_TRUE(extra.ended);
  EXPECT_EQ(extra.rejection.reason, RejectReason::kQueueFull);
  EXPECT_EQ(extra.rejection.queue_depth, queue);
  EXPECT_TRUE(absl::IsResourceExhausted(extra.status));

  for (int i = 0; i < slots; ++i) tasks[i].AwaitRunning();
  const PoolSnapshot full = pool->Snapshot();
  EXPECT_EQ(full.threads, slots);
  EXPECT_EQ(full.running, slots);
  EXPECT_EQ(full.queue_depth, queue);

  tasks.front().Finish();
  EXPECT_FALSE(Submit().ended) << "a slot is free before its task's last callback";
}

INSTANTIATE_TEST_SUITE_P(Shapes, CapacityTest,
                         testing::Combine(testing::Values(PoolType::kFixed, PoolType::kScaling,
                                                          PoolType::kConsumer),
                                          testing::Values(1, 2, 8, 64), testing::Values(0, 7)));

TEST_F(PoolTest, ByteLimitHoldsWithNoCountLimit) {
  Make({.queue_size = kNoCountLimit, .queue_bytes = 100});
  Start({.bytes = 1000});
  EXPECT_FALSE(Submit({.bytes = 60}).ended);
  EXPECT_EQ(Submit({.bytes = 41}).rejection.reason, RejectReason::kQueueBytes);
  EXPECT_FALSE(Submit({.bytes = 40}).ended);
  EXPECT_EQ(pool->Snapshot().queued_bytes, 100);
}

TEST_F(PoolTest, DirectPoolRunsOnTheSubmittingThread) {
  Make(PoolOptions::Direct());
  std::thread::id ran_on;
  Execute(
      *pool, [&] { ran_on = std::this_thread::get_id(); }, [](const absl::Status&) { FAIL(); });
  EXPECT_EQ(ran_on, std::this_thread::get_id());
  EXPECT_EQ(pool->Snapshot().largest_threads, 0);
  EXPECT_FALSE(pool->Reconfigure(PoolOptions::Fixed(1)).ok());
}

TEST_F(PoolTest, ThreadsCarryThePoolsName) {
  pool = *Pool::Create("a_rather_long_pool_name", PoolOptions::Fixed(1), time.timers);
  std::array<char, 16> name{};
  Execute(
      *pool, [&] { pthread_getname_np(pthread_self(), name.data(), name.size()); },
      [](const absl::Status&) { FAIL(); });
  pool.reset();
  EXPECT_STREQ(name.data(), "a_rather_long#1");
}

TEST_F(PoolTest, ScalingPoolReusesAnIdleThreadAndRetiresDownToCore) {
  Make(PoolOptions::Scaling(1, 8));
  for (int i = 0; i < 20; ++i) Start().Finish();
  EXPECT_EQ(pool->Snapshot().largest_threads, 1);

  for (int i = 0; i < 4; ++i) Start();
  for (Blocker& task : tasks) task.Finish();
  time.Advance(30s - 1ns);
  EXPECT_EQ(pool->Snapshot().threads, 4);
  time.Advance(1ns);
  EXPECT_EQ(pool->Snapshot().threads, 1);
  EXPECT_EQ(pool->Snapshot().largest_threads, 4);
}

TEST_F(PoolTest, GrowingStartsWaitingTasksAndShrinkingBitesUnderABacklog) {
  Make(PoolOptions::Consumer(1, 4));
  for (int i = 0; i < 10; ++i) Submit();
  ASSERT_TRUE(pool->Reconfigure(PoolOptions::Consumer(4, 4)).ok());
  for (int i = 0; i < 4; ++i) tasks[i].AwaitRunning();

  ASSERT_TRUE(pool->Reconfigure(PoolOptions::Consumer(1, 4)).ok());
  for (int i = 0; i < 3; ++i) tasks[i].Finish();
  EXPECT_EQ(pool->Snapshot().running, 1);
  EXPECT_EQ(pool->Snapshot().queue_depth, 6);
  AwaitThreads(1);
}

TEST_F(PoolTest, ImpossibleOptionsAreRefusedWhole) {
  Make(PoolOptions::Consumer(2, 4));
  for (const PoolOptions& options :
       {PoolOptions::Consumer(5, 4), PoolOptions::Consumer(0, 4), PoolOptions::Scaling(-1, 4),
        PoolOptions::Fixed(kMaxPoolThreads + 1), WithQueue(PoolOptions::Fixed(1), -2)}) {
    EXPECT_TRUE(absl::IsInvalidArgument(pool->Reconfigure(options)));
    EXPECT_FALSE(Pool::Create("other", options, time.timers).ok());
  }
  EXPECT_EQ(pool->Snapshot().options, PoolOptions::Consumer(2, 4));
}

TEST_F(PoolTest, WaitingTasksLeaveAtOnceWhileEveryThreadIsStuck) {
  Make(PoolOptions::Fixed(1));
  Start();
  Blocker& cancelled = Submit();
  const Blocker& expired = Submit({.deadline = time.Now() + 1s});
  pool->Cancel(cancelled);
  EXPECT_TRUE(absl::IsCancelled(cancelled.status));
  time.Advance(1s - 1ns);
  EXPECT_FALSE(expired.ended);
  time.Advance(1ns);
  EXPECT_TRUE(absl::IsDeadlineExceeded(expired.status));
  EXPECT_EQ(pool->Snapshot().queue_depth, 0);
  EXPECT_FALSE(cancelled.running || expired.running);
}

TEST_F(PoolTest, TimeoutCountsFromTheStartAndTheTaskRunsUntilItReturns) {
  Make(PoolOptions::Fixed(1));
  Blocker& first = Start();
  Blocker& timed = Submit({.timeout = 1s});
  time.Advance(1h);
  first.Finish();
  timed.AwaitRunning();
  time.Advance(1s - 1ns);
  EXPECT_FALSE(timed.stop.stop_requested());
  time.Advance(1ns);
  EXPECT_TRUE(timed.stop.stop_requested());
  pool->Cancel(timed);
  EXPECT_EQ(pool->Snapshot().running, 1);

  timed.Finish();
  EXPECT_EQ(timed.outcome(), Outcome::kTimedOut) << "the first outcome stands";
  EXPECT_EQ(timed.queue_time(), 1h);
  EXPECT_EQ(timed.run_time(), 1s);
  EXPECT_FALSE(Start().stop.stop_requested()) << "a stop does not carry over to the next task";
}

TEST_F(PoolTest, LowPriorityIsNeverStarved) {
  Make(PoolOptions::Fixed(1));
  Blocker* running = &Start();
  const Blocker& low = Submit({.priority = Priority::kLow});
  for (int i = 0; i < Lane::kPatience; ++i) {
    Blocker& high = Submit({.priority = Priority::kHigh});
    running->Finish();
    high.AwaitRunning();
    running = &high;
  }
  Submit({.priority = Priority::kHigh});
  running->Finish();
  low.AwaitRunning();
  EXPECT_EQ(pool->Snapshot().queue_depth, 1);
}

TEST_F(PoolTest, RefusalSaysWhenThereShouldBeRoom) {
  Make(WithQueue(PoolOptions::Fixed(2), 0));
  Blocker& first = Start();
  Start();
  EXPECT_EQ(Submit().rejection.room_in, kForever);
  time.Advance(10s);
  first.Finish();
  Start();
  EXPECT_EQ(Submit().rejection.room_in, 5s);
}

TEST_F(PoolTest, SnapshotShowsAgesAndCountsWorkInProgress) {
  Make(PoolOptions::Fixed(1));
  Start();
  time.Advance(2s);
  Submit();
  time.Advance(3s);
  const PoolSnapshot snapshot = pool->Snapshot();
  EXPECT_EQ(snapshot.oldest_running, 5s);
  EXPECT_EQ(snapshot.oldest_queued, 3s);
  EXPECT_EQ(snapshot.busy_seconds, 5);
}

TEST_F(PoolTest, ShutdownRunsWhatWasAdmittedAndAbortDoesNot) {
  Make(PoolOptions::Fixed(1));
  Blocker& first = Start();
  Blocker& second = Submit();
  const Blocker& third = Submit();
  pool->Shutdown();
  EXPECT_TRUE(absl::IsUnavailable(Submit().status));
  first.Finish();
  second.AwaitRunning();

  pool->Abort();
  EXPECT_TRUE(absl::IsUnavailable(third.status));
  EXPECT_FALSE(pool->AwaitTermination(std::chrono::steady_clock::now()));
  second.Finish();
  EXPECT_TRUE(absl::IsAborted(second.status));
  EXPECT_TRUE(pool->AwaitTermination());
  EXPECT_EQ(pool->Snapshot().threads, 0);
}

TEST_F(PoolTest, ADroppedLeaseFailsItsTask) {
  class Forgetful final : public Blocker {
    absl::Status Run(Slot& slot) override {
      const Lease dropped = slot.Keep();
      return absl::OkStatus();
    }
  } task;
  Make(PoolOptions::Fixed(1));
  pool->Submit(task);
  pool.reset();
  EXPECT_EQ(task.outcome(), Outcome::kFailed);
}

// While it lives, the system refuses every new thread: no stack of that size can be mapped.
class NoThreads {
 public:
  NoThreads() {
    pthread_getattr_default_np(&usual_);
    pthread_attr_t huge;
    pthread_attr_init(&huge);
    pthread_attr_setstacksize(&huge, size_t{1} << 50);
    pthread_setattr_default_np(&huge);
    pthread_attr_destroy(&huge);
  }
  ~NoThreads() {
    pthread_setattr_default_np(&usual_);
    pthread_attr_destroy(&usual_);
  }

 private:
  pthread_attr_t usual_{};
};

TEST_F(PoolTest, AThreadThatCannotStartLosesNoTask) {
  Make(PoolOptions::Fixed(2));
  {
    const NoThreads no_threads;
    Submit();
    time.Advance(1s);
    const PoolSnapshot snapshot = pool->Snapshot();
    EXPECT_EQ(snapshot.threads, 0);
    EXPECT_EQ(snapshot.running, 1);
    EXPECT_EQ(snapshot.totals.thread_start_failures, 2);
  }
  time.Advance(1s);
  tasks.front().Finish();
  EXPECT_EQ(tasks.front().outcome(), Outcome::kSucceeded);
}

}  // namespace
}  // namespace sluice
