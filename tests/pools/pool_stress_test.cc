// Hunts the races between submit, cancel, expiry, resize, snapshot and shutdown, on real time.

#include <random>

#include "tests/pools/testing.h"

namespace sluice {
namespace {

constexpr int kSubmitters = 3;
constexpr int kTasksEach = 8000;
constexpr int kKeys = 4;

struct Shared {
  std::atomic<int> waits = 0;
  std::array<std::atomic<uint64_t>, kOutcomeNames.size()> outcomes{};
  std::array<std::atomic<bool>, kKeys + 1> key_in_use{};
};

class Counted final : public Task {
 public:
  explicit Counted(Shared& shared) : shared_(shared) {}

  absl::Status Run(Slot& /*slot*/) override {
    ++runs;
    if (terms.key == 0) return absl::OkStatus();
    EXPECT_FALSE(shared_.key_in_use[terms.key].exchange(true));
    std::this_thread::yield();
    shared_.key_in_use[terms.key] = false;
    return absl::OkStatus();
  }
  void OnAfter() noexcept override {
    ++shared_.outcomes[Index(outcome())];
    ++endings;
  }

  int runs = 0;
  int endings = 0;

 private:
  Shared& shared_;
};

void SubmitMany(Pool& pool, Shared& shared, std::deque<Counted>& tasks, uint32_t seed, bool plain) {
  std::mt19937 random(seed);
  while (tasks.size() < kTasksEach) {
    Counted& task = tasks.emplace_back(shared);
    if (!plain && random() % 4 == 0) task.terms.key = 1 + random() % kKeys;
    if (!plain && random() % 4 == 0) {
      task.terms.deadline = Clock::Steady().Now() + random() % 200 * 1us;
    }
    if (random() % 50 == 0) {
      ++shared.waits;
      pool.SubmitWhenRoom(std::array<Task*, 1>{&task}, [&shared] { --shared.waits; });
    } else {
      pool.Submit(task);
    }
    if (random() % 8 == 0) pool.Cancel(tasks[tasks.size() - 1 - random() % tasks.size() % 16]);
    if (random() % 32 == 0) std::this_thread::yield();
  }
}

class StressTest : public testing::TestWithParam<std::tuple<int, bool>> {};

TEST_P(StressTest, EveryTaskEndsExactlyOnce) {
  const int threads = std::get<0>(GetParam());
  const bool plain = std::get<1>(GetParam());
  Shared shared;
  std::array<std::deque<Counted>, kSubmitters> tasks;
  Timers timers;
  auto pool = *Pool::Create("stress", PoolOptions::Fixed(threads), timers);
  {
    std::vector<std::jthread> submitters;
    submitters.reserve(kSubmitters);
    for (int i = 0; i < kSubmitters; ++i) {
      submitters.emplace_back([&, i] { SubmitMany(*pool, shared, tasks[i], i, plain); });
    }
    std::mt19937 random(threads);
    for (PoolSnapshot seen; seen.totals.submitted < kSubmitters * kTasksEach * 3 / 4;) {
      PoolOptions options = PoolOptions::Scaling(0, 1 + static_cast<int>(random() % threads));
      options.queue_size = static_cast<int64_t>(random() % 200);
      options.keep_alive = random() % 100 * 1us;
      ASSERT_TRUE(pool->Reconfigure(options).ok());
      const PoolSnapshot earlier = std::exchange(seen, pool->Snapshot());
      ExpectBalanced(seen);
      EXPECT_GE(seen.busy_seconds, earlier.busy_seconds);
      EXPECT_LE(seen.threads, threads);
      std::this_thread::yield();
    }
    plain ? pool->Shutdown() : pool->Abort();
  }
  pool->AwaitTermination();
  const PoolSnapshot last = pool->Snapshot();
  pool.reset();

  EXPECT_EQ(last.totals.submitted, kSubmitters * kTasksEach);
  EXPECT_EQ(shared.waits, 0);
  for (size_t i = 0; i < kOutcomeNames.size(); ++i) {
    EXPECT_EQ(last.totals.outcomes[i], shared.outcomes[i]) << kOutcomeNames[i];
  }
  for (const auto& some : tasks) {
    for (const Counted& task : some) {
      ASSERT_EQ(task.endings, 1);
      ASSERT_EQ(task.runs, task.started() ? 1 : 0);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Threads, StressTest,
                         testing::Combine(testing::Values(1, 2, 8, 64), testing::Bool()));

}  // namespace
}  // namespace sluice
