#include <unistd.h>

#include <fstream>

#include "pools/task_queue.h"
#include "tests/pools/testing.h"

namespace sluice {
namespace {

int64_t ResidentBytes() {
  int64_t total = 0;
  int64_t resident = 0;
  std::ifstream("/proc/self/statm") >> total >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

TEST(MemoryTest, AMillionLanesAndKeysLeaveNothingBehind) {
  TaskQueue queue;
  std::deque<Blocker> tasks(100);
  const int64_t before = ResidentBytes();
  for (uint64_t i = 1; i <= 1'000'000; ++i) {
    if (queue.size() == std::ssize(tasks)) queue.ReleaseKey(*queue.Pop());
    Task& task = tasks[i % tasks.size()];
    task.terms = {.lane = i, .key = i % 2 == 0 ? i : 0};
    queue.Push(task, /*fair=*/true);
  }
  EXPECT_LT(ResidentBytes() - before, 4 << 20);
}

}  // namespace
}  // namespace sluice
