#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <deque>
#include <optional>
#include <thread>

#include "pools/pool.h"

namespace sluice {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

// Waits for a state. A test that never reaches it cannot clean up either, so the process ends.
void Await(auto condition) {
  const auto give_up = std::chrono::steady_clock::now() + 30s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > give_up) {
      ADD_FAILURE() << "the awaited state never came";
      std::abort();
    }
    std::this_thread::yield();
  }
}

// A clock that moves only when told to, with timers that fire on the test's own thread.
class ManualTime final : public Clock {
 public:
  TimePoint Now() const override { return now_; }
  void Advance(Duration time) {
    now_ = Now() + time;
    timers.FireDue();
  }

  Timers timers{*this};

 private:
  std::atomic<TimePoint> now_{TimePoint(1h)};
};

// A task that holds its thread until it is let go, and ignores its stop token.
class Blocker : public Task {
 public:
  absl::Status Run(Slot& slot) override { return Block(slot.stop_token()); }
  absl::Status Block(const std::stop_token& token) {
    stop = token;
    running = true;
    let_go_.wait(false);
    return absl::OkStatus();
  }
  void OnFailure(const absl::Status& failure) noexcept override { status = failure; }
  void OnRejection(const Rejection& why) noexcept override {
    rejection = why;
    Task::OnRejection(why);
  }
  void OnAfter() noexcept override { ended = true; }

  void AwaitRunning() const {
    Await([this] { return running.load(); });
  }
  void LetGo() {
    let_go_ = true;
    let_go_.notify_all();
  }
  void Finish() {
    LetGo();
    Await([this] { return ended.load(); });
  }

  std::atomic<bool> running = false;
  std::atomic<bool> ended = false;
  std::stop_token stop;
  absl::Status status;
  Rejection rejection;

 private:
  std::atomic<bool> let_go_ = false;
};

inline PoolOptions WithQueue(PoolOptions options, int64_t queue_size) {
  options.queue_size = queue_size;
  return options;
}

inline void ExpectBalanced(const PoolSnapshot& pool) {
  EXPECT_EQ(pool.totals.submitted,
            pool.totals.rejected() + pool.totals.finished() + pool.queue_depth + pool.running);
}

class PoolFixture : public testing::Test {
 protected:
  ~PoolFixture() override {
    for (Blocker& task : tasks) task.LetGo();
    if (pool != nullptr) ExpectBalanced(pool->Snapshot());
  }

  void Make(const PoolOptions& options) { pool = *Pool::Create("test", options, time.timers); }

  Blocker& Submit(TaskTerms terms = {}) {
    Blocker& task = tasks.emplace_back();
    task.terms = terms;
    pool->Submit(task);
    return task;
  }

  Blocker& Start(TaskTerms terms = {}) {
    Blocker& task = Submit(terms);
    task.AwaitRunning();
    return task;
  }

  void AwaitThreads(int threads) {
    Await([&] { return pool->Snapshot().threads == threads; });
  }

  ManualTime time;
  std::deque<Blocker> tasks;
  std::unique_ptr<Pool> pool;
};

}  // namespace sluice
