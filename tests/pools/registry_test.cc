#include "pools/registry.h"

#include "tests/pools/testing.h"

namespace sluice {
namespace {

TEST(RegistryTest, FindsPoolsByNameAndRefusesARepeat) {
  ManualTime time;
  Registry registry(time.timers);
  Pool* search = *registry.Add("search", PoolOptions::Fixed(2));
  ASSERT_TRUE(registry.Add("get", PoolOptions::Direct()).ok());
  EXPECT_TRUE(absl::IsAlreadyExists(registry.Add("search", PoolOptions::Fixed(9)).status()));
  EXPECT_EQ(registry.Find("search"), search);
  EXPECT_EQ(registry.Find("missing"), nullptr);

  const std::vector<PoolSnapshot> snapshots = registry.Snapshot();
  ASSERT_EQ(snapshots.size(), 2);
  EXPECT_EQ(snapshots[0].name, "get");
  EXPECT_EQ(snapshots[1].options.core, 2);
}

TEST(RegistryTest, ShutdownReachesEveryPool) {
  ManualTime time;
  Blocker task;
  Registry registry(time.timers);
  Pool* pool = *registry.Add("search", PoolOptions::Fixed(1));
  registry.Shutdown();
  pool->Submit(task);
  EXPECT_TRUE(absl::IsUnavailable(task.status));
  EXPECT_TRUE(absl::IsUnavailable(registry.Add("late", PoolOptions::Fixed(1)).status()));
  EXPECT_TRUE(registry.AwaitTermination());
}

}  // namespace
}  // namespace sluice
