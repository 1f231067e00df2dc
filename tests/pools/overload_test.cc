#include "tests/pools/testing.h"

namespace sluice {
namespace {

class OverloadTest : public PoolFixture {
 protected:
  void MakeFair(int64_t queue_size) { Make({.queue_size = queue_size, .fair = true}); }

  // Teaches the pool its pace.
  void RunFor(Duration run_time, int times) {
    for (int i = 0; i < times; ++i) {
      Blocker& task = Start();
      time.Advance(run_time);
      task.Finish();
    }
  }

  Blocker& SubmitWithin(Duration left) { return Submit({.deadline = time.Now() + left}); }

  static std::optional<RejectReason> Refusal(const Blocker& task) {
    if (!task.ended || task.outcome() != Outcome::kRejected) return std::nullopt;
    return task.rejection.reason;
  }
};

TEST_F(OverloadTest, ForcedTasksPassTheCountAndStopAtTheBytes) {
  Make({.queue_size = 1, .queue_bytes = 300});
  Start();
  Submit({.bytes = 100});
  EXPECT_EQ(Refusal(Submit({.bytes = 100})), RejectReason::kQueueFull);
  EXPECT_FALSE(Submit({.bytes = 100, .forced = true}).ended);
  EXPECT_FALSE(Submit({.bytes = 100, .forced = true}).ended);
  EXPECT_EQ(Refusal(Submit({.bytes = 100, .forced = true})), RejectReason::kQueueBytes);
  pool->Shutdown();
  EXPECT_EQ(Refusal(Submit({.forced = true})), RejectReason::kShutdown);
}

TEST_F(OverloadTest, MaxQueueWaitRefusesOnTimeAndSparesForcedTasks) {
  Make({.max_queue_wait = 200ms});
  Blocker& running = Start();
  Blocker& waiting = Submit();
  Blocker& forced = Submit({.forced = true});
  time.Advance(200ms - 1ns);
  EXPECT_FALSE(waiting.ended);
  time.Advance(1ns);
  EXPECT_EQ(Refusal(waiting), RejectReason::kQueueWait);
  time.Advance(1h);
  EXPECT_FALSE(forced.ended);
  EXPECT_FALSE(running.stop.stop_requested());
}

TEST_F(OverloadTest, ANewLaneGoesNextAndEvictsTheNewestLowestOfTheLongest) {
  MakeFair(4);
  Blocker& first = Start({.lane = 1});
  Blocker& second = Submit({.lane = 1});
  Submit({.lane = 1, .priority = Priority::kLow});
  Blocker& newest_lowest = Submit({.lane = 1, .priority = Priority::kLow});
  Submit({.lane = 1});
  first.Finish();
  second.AwaitRunning();
  Submit({.lane = 1});
  EXPECT_EQ(Refusal(Submit({.lane = 1, .priority = Priority::kHigh})), RejectReason::kQueueFull);

  Blocker& light = Submit({.lane = 2, .priority = Priority::kLow});
  EXPECT_EQ(Refusal(newest_lowest), RejectReason::kEvicted);
  second.Finish();
  light.AwaitRunning();
}

TEST_F(OverloadTest, ALoneTaskIsNeverEvicted) {
  MakeFair(2);
  Start();
  Submit({.lane = 1});
  Submit({.lane = 2});
  EXPECT_EQ(Refusal(Submit({.lane = 3})), RejectReason::kQueueFull);
}

TEST_F(OverloadTest, KeyedAndForcedFloodsLeaveRoomForOthers) {
  MakeFair(10);
  Start();
  for (int i = 0; i < 5; ++i) EXPECT_FALSE(Submit({.lane = 1, .key = 7}).ended);
  EXPECT_EQ(Refusal(Submit({.lane = 1, .key = 7})), RejectReason::kCallerShare);
  for (int i = 0; i < 50; ++i) EXPECT_FALSE(Submit({.lane = 2, .forced = true}).ended);
  for (int i = 0; i < 5; ++i) EXPECT_FALSE(Submit({.lane = 3}).ended);
}

TEST_F(OverloadTest, WorkThatWaitsForRoomBlocksNeitherOtherLanesNorOtherKeys) {
  Make({.core = 2, .max = 2, .queue_size = 2, .fair = true});
  std::vector<Task*> flood;
  for (int i = 0; i < 6; ++i) {
    flood.push_back(&tasks.emplace_back());
    flood.back()->terms = {.lane = 1, .key = 7};
  }
  pool->SubmitWhenRoom(flood, [] {});
  Start({.lane = 1, .key = 8});
  EXPECT_FALSE(Submit({.lane = 2}).ended);
  EXPECT_EQ(pool->Snapshot().waiting_for_room, 4);
}

TEST_F(OverloadTest, AnAutomaticQueueFollowsThePaceBothWays) {
  Make({.type = PoolType::kFixedAutoQueueSize,
        .queue_size = 50,
        .target_response_time = 1s,
        .min_queue_size = 2});
  EXPECT_EQ(pool->Snapshot().queue_size, 50);
  RunFor(100ms, 5);
  EXPECT_EQ(pool->Snapshot().queue_size, 9);
  RunFor(10s, 5);
  EXPECT_EQ(pool->Snapshot().queue_size, 2);
  RunFor(1ms, 500);
  EXPECT_EQ(pool->Snapshot().queue_size, 50);
}

TEST_F(OverloadTest, RefuseLateCountsTheQueueAndTheRunningTasksAge) {
  Make({.refuse_late = true});
  RunFor(100ms, 5);
  Start();
  EXPECT_EQ(Refusal(SubmitWithin(150ms)), RejectReason::kTooLate);
  time.Advance(80ms);
  EXPECT_FALSE(SubmitWithin(150ms).ended);
  EXPECT_EQ(Refusal(SubmitWithin(200ms)), RejectReason::kTooLate);
  EXPECT_FALSE(Submit({.deadline = time.Now() + 200ms, .priority = Priority::kHigh}).ended);
  EXPECT_FALSE(Submit({.deadline = time.Now() + 1ms, .forced = true}).ended);
  EXPECT_FALSE(Submit().ended);
}

TEST_F(OverloadTest, RefuseLateLooksAgainWhenTheSlotComes) {
  Make({.refuse_late = true});
  RunFor(100ms, 5);
  Blocker& slow = Start();
  Blocker& doomed = SubmitWithin(300ms);
  time.Advance(250ms);
  slow.Finish();
  Await([&] { return doomed.ended.load(); });
  EXPECT_EQ(Refusal(doomed), RejectReason::kTooLate);
}

TEST_F(OverloadTest, RefuseLateAlwaysAdmitsToAFreeSlotAndRecovers) {
  Make({.refuse_late = true});
  RunFor(10s, 100);
  Start({.deadline = time.Now() + 1ms}).Finish();
  RunFor(1ms, 30);
  Start();
  EXPECT_FALSE(SubmitWithin(10ms).ended);
}

TEST_F(OverloadTest, RefuseLateGivesMixedWorkTheBenefitOfTheDoubt) {
  Make({.refuse_late = true});
  for (int i = 0; i < 20; ++i) {
    RunFor(1ms, 9);
    RunFor(2s, 1);
  }
  Start();
  // The mean is 200 ms, yet these would most likely all be in time.
  for (int i = 0; i < 5; ++i) EXPECT_FALSE(SubmitWithin(50ms).ended);
  for (int i = 0; i < 300; ++i) Submit();
  EXPECT_EQ(Refusal(SubmitWithin(5s)), RejectReason::kTooLate);
}

TEST_F(OverloadTest, RefuseLateLearnsFromTasksThatMissTheirDeadlines) {
  Make({.refuse_late = true});
  RunFor(200ms, 1);
  for (int i = 0; i < 2; ++i) {
    Blocker& late = Start({.deadline = time.Now() + 20ms});
    time.Advance(20ms);
    late.Finish();
  }
  Start();
  EXPECT_EQ(Refusal(SubmitWithin(150ms)), RejectReason::kTooLate);
}

TEST_F(OverloadTest, RefuseLateIsNotMisledByAFewQuickTasksOrByAnOldPace) {
  Make({.refuse_late = true});
  RunFor(10ms, 70);
  for (int i = 0; i < 2; ++i) {
    RunFor(200ms, 9);
    RunFor(0ms, 1);
  }
  Start();
  EXPECT_EQ(Refusal(SubmitWithin(150ms)), RejectReason::kTooLate);
}

TEST_F(OverloadTest, TheRetryHintGrowsWhileThePoolIsStuck) {
  Make({.queue_size = 0});
  RunFor(10ms, 5);
  Start();
  EXPECT_LT(Submit().rejection.room_in, 11ms);
  time.Advance(3s);
  EXPECT_EQ(Submit().rejection.room_in, 3s);
}

}  // namespace
}  // namespace sluice
