// Counts the primes below a million on a bounded pool, a range to each task.

#include <iostream>
#include <vector>

#include "pools/async.h"
#include "pools/machine.h"
#include "pools/registry.h"

namespace {

int CountPrimes(int from, int to) {
  int count = 0;
  for (int n = std::max(2, from); n < to; ++n) {
    int divisor = 2;
    while (divisor * divisor <= n && n % divisor != 0) ++divisor;
    if (divisor * divisor > n) ++count;
  }
  return count;
}

}  // namespace

int main() {
  sluice::Timers timers;
  sluice::Registry pools(timers);
  sluice::Pool& pool =
      **pools.Add("compute", sluice::PoolOptions::Fixed(sluice::AvailableProcessors()));

  std::vector<std::future<absl::StatusOr<int>>> counts;
  for (int from = 0; from < 1'000'000; from += 10'000) {
    counts.push_back(sluice::Async(pool, [from] { return CountPrimes(from, from + 10'000); }));
  }
  int total = 0;
  for (auto& future : counts) {
    const absl::StatusOr<int> count = future.get();
    if (!count.ok()) {  // A refusal arrives here too.
      std::cerr << count.status() << "\n";
      return 1;
    }
    total += *count;
  }
  std::cout << total << " primes in " << pool.Snapshot().totals.finished() << " tasks\n";
}
