#include "pools/batch.h"

#include <random>

#include "tests/pools/testing.h"

namespace sluice {
namespace {

// Each task holds the thread in turn, and ends ahead of the rest.
void RunInSteps(Batch& batch) {
  for (size_t i = 0; i < batch.size(); ++i) {
    auto& task = static_cast<Blocker&>(batch.task(i));
    batch.Complete(i, task.Block(batch.stop_token(i)));
    batch.Flush();
  }
}
constexpr Batcher kFour = {4, &RunInSteps};
constexpr Batcher kOtherFour = kFour;

using BatchTest = PoolFixture;

TEST_F(BatchTest, TakesOnlyNeighboursOfOneKindAndEndsEachByItself) {
  Make({});
  Blocker& ahead = Start();
  for (const Batcher* batcher : {&kFour, &kFour, &kFour, &kOtherFour, &kFour}) {
    Submit({.batcher = batcher});
  }
  ahead.Finish();
  tasks[1].AwaitRunning();
  EXPECT_EQ(pool->Snapshot().running, 3);
  pool->Cancel(tasks[2]);
  time.Advance(1s);
  tasks[1].Finish();
  tasks[2].AwaitRunning();
  EXPECT_TRUE(tasks[2].stop.stop_requested());
  ExpectBalanced(pool->Snapshot());
  EXPECT_EQ(pool->Snapshot().running, 2);
  EXPECT_EQ(pool->Snapshot().busy_seconds, 1);
  EXPECT_TRUE(pool->Threads().front().task.has_value());
  tasks[2].Finish();
  tasks[3].Finish();
  EXPECT_EQ(tasks[2].outcome(), Outcome::kCancelled);
  EXPECT_EQ(tasks[3].outcome(), Outcome::kSucceeded);
  tasks[4].AwaitRunning();
  EXPECT_EQ(pool->Snapshot().running, 1);
  EXPECT_EQ(pool->Snapshot().busy_seconds, 1);
  EXPECT_EQ(pool->Snapshot().largest_threads, 1);
}

TEST_F(BatchTest, LeavesNoSlotIdleAndKeepsAKeyToOneTask) {
  Make(PoolOptions::Fixed(3));
  std::vector<Task*> together;
  for (int i = 0; i < 3; ++i) {
    together.push_back(&tasks.emplace_back());
    together.back()->terms.batcher = &kFour;
  }
  together[0]->terms.key = 1;
  pool->Submit(together);
  for (const Blocker& task : tasks) task.AwaitRunning();
  for (int i = 0; i < 4; ++i) Submit({.key = 1, .batcher = &kFour});
  tasks[0].Finish();
  tasks[3].AwaitRunning();
  EXPECT_EQ(pool->Snapshot().queue_depth, 3);
}

TEST_F(BatchTest, EveryTaskEndsOnceThroughCancelsAndResizes) {
  Make(WithQueue(PoolOptions::Fixed(2), 50));
  std::mt19937 random(3);
  for (int i = 0; i < 20'000; ++i) {
    Blocker& task = tasks.emplace_back();
    task.LetGo();
    task.terms = {.key = random() % 3, .batcher = random() % 9 == 0 ? nullptr : &kFour};
    pool->Submit(task);
    if (i % 7 == 0) pool->Cancel(tasks[i - random() % std::min(i + 1, 40)]);
    if (i % 500 != 0) continue;
    ASSERT_TRUE(pool->Reconfigure(WithQueue(PoolOptions::Fixed(1 + i / 500 % 4), 50)).ok());
    ExpectBalanced(pool->Snapshot());
  }
  for (const Blocker& task : tasks) Await([&] { return task.ended.load(); });
  EXPECT_EQ(pool->Snapshot().running, 0);
  EXPECT_LE(pool->Snapshot().largest_threads, 4);
}

class Threadless final : public Blocker {
 public:
  Threadless() { terms.threadless = true; }
  void OnSlot(Lease slot) noexcept override { lease.emplace(std::move(slot)); }

  std::optional<Lease> lease;
};

TEST_F(BatchTest, AThreadlessTaskHoldsASlotAndNoThread) {
  Make({});
  std::array<Threadless, 2> calls;
  for (Threadless& call : calls) pool->Submit(call);
  EXPECT_FALSE(calls[1].lease.has_value());
  calls[0].lease.reset();
  EXPECT_EQ(calls[0].outcome(), Outcome::kFailed);
  EXPECT_TRUE(calls[1].lease.has_value());
  calls[1].lease.reset();
  EXPECT_EQ(pool->Snapshot().largest_threads, 0);
}

}  // namespace
}  // namespace sluice
