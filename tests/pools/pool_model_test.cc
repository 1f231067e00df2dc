// Does the same random things to a real pool and to a model, and compares them after each.

#include "tests/pools/pool_model.h"

#include <random>

#include "tests/pools/testing.h"

namespace sluice {
namespace {

using Place = PoolModel::Place;

// Keeps its slot until the test ends it.
class Leased final : public Blocker {
 public:
  absl::Status Run(Slot& slot) override {
    stop = slot.stop_token();
    lease_.emplace(slot.Keep());
    running = true;
    return absl::OkStatus();
  }

  void End(const absl::Status& status) {
    if (lease_) std::move(*lease_).Release(status);
    Await([this] { return ended.load(); });
  }

 private:
  std::optional<Lease> lease_;
};

class ModelTest : public testing::TestWithParam<int> {
 protected:
  int Random(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }

  PoolOptions RandomOptions() {
    return {
        .type = PoolType::kConsumer,
        .core = Random(1, 4),
        .max = 4,
        .queue_size = Random(0, 20),
        .queue_bytes = Random(50, 800),
        .max_queue_wait = GetParam() % 4 == 0 || Random(0, 2) > 0 ? kForever : Random(5, 40) * 1ms,
        .fair = GetParam() % 2 == 1};
  }

  // Every fourth seed has plain tasks only, which is when the intake is in use.
  TaskTerms RandomTerms() {
    TaskTerms terms{.bytes = static_cast<uint32_t>(Random(0, 60))};
    if (Random(0, 4) == 0) terms.timeout = Random(1, 30) * 1ms;
    terms.forced = Random(0, 9) == 0;
    if (GetParam() % 4 == 0) return terms;
    if (Random(0, 2) == 0) terms.key = Random(1, 3);
    if (Random(0, 4) == 0) terms.deadline = time_.Now() + Random(1, 50) * 1ms;
    terms.priority = static_cast<Priority>(Random(0, 2));
    return terms;
  }

  void Submit() {
    const bool may_wait = Random(0, 7) == 0;
    const uint64_t lane = std::min(Random(1, 4), Random(1, 4));
    std::vector<Task*> batch;
    for (int left = Random(0, 2) == 0 ? Random(2, 5) : 1; left > 0; --left) {
      Leased& task = tasks_.emplace_back();
      task.terms = RandomTerms();
      task.terms.lane = lane;
      batch.push_back(&task);
      model_.Submit(task.terms, may_wait);
    }
    model_.Refill();
    if (!may_wait) return pool_->Submit(batch);
    ++waits_;
    pool_->SubmitWhenRoom(batch, [this] { ++entries_; });
  }

  bool FinishOne() {
    std::vector<size_t> running;
    for (size_t i = 0; i < tasks_.size(); ++i) {
      if (model_.tasks()[i].place == Place::kRunning) running.push_back(i);
    }
    if (running.empty()) return false;
    const size_t number = running[random_() % running.size()];
    const bool fails = Random(0, 3) == 0;
    model_.Finish(number, fails ? Outcome::kFailed : Outcome::kSucceeded);
    tasks_[number].End(fails ? absl::UnknownError("failed") : absl::OkStatus());
    return true;
  }

  void Act() {
    const int action = Random(0, 99);
    if (action < 35 || tasks_.empty()) {
      Submit();
    } else if (action < 80) {
      FinishOne();
    } else if (action < 90) {
      const size_t number = tasks_.size() - 1 - random_() % std::min<size_t>(tasks_.size(), 20);
      model_.Cancel(number);
      pool_->Cancel(tasks_[number]);
    } else if (action < 97) {
      const Duration time = Random(1, 10) * 1ms;
      model_.Advance(time);
      time_.Advance(time);
    } else {
      options_ = RandomOptions();
      model_.Reconfigure(options_);
      ASSERT_TRUE(pool_->Reconfigure(options_).ok());
    }
  }

  void CompareTasks() {
    for (size_t i = 0; i < tasks_.size(); ++i) {
      const PoolModel::Entry& expected = model_.tasks()[i];
      const Leased& task = tasks_[i];
      if (expected.started) task.AwaitRunning();
      ASSERT_EQ(task.running, expected.started) << "task " << i;
      ASSERT_EQ(task.ended, expected.place == Place::kEnded) << "task " << i;
      if (task.ended) {
        ASSERT_EQ(task.outcome(), expected.outcome) << "task " << i;
      } else {
        ASSERT_EQ(task.stop.stop_requested(), expected.outcome.has_value()) << "task " << i;
      }
    }
  }

  void CompareSnapshot() {
    const PoolSnapshot snapshot = pool_->Snapshot();
    ASSERT_EQ(snapshot.running, model_.Count(Place::kRunning));
    ASSERT_EQ(snapshot.queue_depth, model_.Count(Place::kQueued));
    ASSERT_EQ(snapshot.queued_bytes, model_.QueuedBytes());
    ASSERT_EQ(snapshot.totals.submitted, tasks_.size() - model_.Count(Place::kOutside));
    ASSERT_EQ(snapshot.waiting_for_room, model_.Count(Place::kOutside));
    ASSERT_EQ(pool_->Tasks().size(), tasks_.size() - model_.Count(Place::kEnded));
    ExpectBalanced(snapshot);
  }

  // After a failure, tasks still hold leases.
  void TearDown() override {
    pool_->Abort();
    for (Leased& task : tasks_) {
      Await([&] { return task.ended || task.running; });
      if (!task.ended) task.End(absl::OkStatus());
    }
  }

  std::mt19937 random_{static_cast<uint32_t>(GetParam())};
  ManualTime time_;
  PoolOptions options_ = RandomOptions();
  PoolModel model_{options_, time_.Now()};
  std::deque<Leased> tasks_;
  int waits_ = 0;
  std::atomic<int> entries_ = 0;
  std::unique_ptr<Pool> pool_ = *Pool::Create("model", options_, time_.timers);
};

TEST_P(ModelTest, PoolAgreesWithModel) {
  for (int step = 0; step < 500; ++step) {
    SCOPED_TRACE(step);
    Act();
    ASSERT_NO_FATAL_FAILURE(CompareTasks());
    if (Random(0, 9) == 0) {
      ASSERT_NO_FATAL_FAILURE(CompareSnapshot());
    }
  }
  while (FinishOne()) ASSERT_NO_FATAL_FAILURE(CompareTasks());
  CompareSnapshot();
  EXPECT_EQ(model_.Count(Place::kEnded), std::ssize(tasks_));
  EXPECT_EQ(entries_, waits_);
}

INSTANTIATE_TEST_SUITE_P(Seeds, ModelTest, testing::Range(0, 32));

}  // namespace
}  // namespace sluice
