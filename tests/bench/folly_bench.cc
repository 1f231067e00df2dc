// Prints the tasks a second of folly's CPUThreadPoolExecutor. scripts/bench builds it apart, since
// folly comes from conda-forge with a compiler of its own.

#include <folly/executors/CPUThreadPoolExecutor.h>

#include "tests/bench/pool_load.h"

int main() {
  using namespace sluice::bench;
  PrintRate([] {
    folly::CPUThreadPoolExecutor pool(kThreads);
    for (int i = 0; i < kTasks; ++i) pool.add([] {});
    pool.join();
  });
}
