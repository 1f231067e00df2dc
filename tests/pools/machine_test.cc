#include "pools/machine.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace sluice {
namespace {

class CgroupTest : public testing::Test {
 protected:
  ~CgroupTest() override { std::filesystem::remove_all(root); }

  void Write(const char* name, const char* text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }

  const std::filesystem::path root = testing::TempDir() + "cgroup" + std::to_string(getpid());
};

TEST_F(CgroupTest, Version2TakesTheTightestAncestorRoundedUp) {
  Write("proc/self/cgroup", "0::/a/b\n");
  Write("sys/fs/cgroup/a/b/cpu.max", "max 100000\n");
  EXPECT_EQ(CgroupProcessors(root), std::nullopt);
  Write("sys/fs/cgroup/a/cpu.max", "250000 100000\n");
  Write("sys/fs/cgroup/cpu.max", "800000 100000\n");
  EXPECT_EQ(CgroupProcessors(root), 3);
}

TEST_F(CgroupTest, Version1InAContainerFindsTheQuotaAtTheMount) {
  Write("proc/self/cgroup", "4:cpuset:/x\n3:cpu,cpuacct:/docker/abc\n");
  Write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  Write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(CgroupProcessors(root), std::nullopt);
  Write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(CgroupProcessors(root), 1);
}

TEST_F(CgroupTest, MemoryIsFoundInBothVersions) {
  Write("proc/self/cgroup", "0::/a\n4:memory:/b\n");
  Write("sys/fs/cgroup/a/memory.max", "max\n");
  EXPECT_EQ(CgroupMemory(root), std::nullopt);
  Write("sys/fs/cgroup/memory.max", "8589934592\n");
  EXPECT_EQ(CgroupMemory(root), 8589934592);
  Write("sys/fs/cgroup/memory/b/memory.limit_in_bytes", "4096\n");
  EXPECT_EQ(CgroupMemory(root), 4096);
}

}  // namespace
}  // namespace sluice
