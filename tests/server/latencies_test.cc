#include <gtest/gtest.h>

#include "server/cli/bench_report.h"

namespace sluice::cli {
namespace {

using namespace std::chrono_literals;

TEST(LatenciesTest, PercentilesAreWithinTwoPercent) {
  Latencies odd;
  Latencies all;
  for (int i = 1; i <= 10'000; ++i) (i % 2 == 1 ? odd : all).Add(i * 1us);
  all.Merge(odd);
  for (const double percent : {0.1, 10.0, 50.0, 90.0, 99.9}) {
    const double exact = percent * 1e-4;
    EXPECT_NEAR(Seconds(all.Percentile(percent)), exact, exact * 0.02) << percent;
  }
  EXPECT_EQ(all.Percentile(100), 10ms);
  EXPECT_EQ(all.mean(), 5'000'500ns);
}

}  // namespace
}  // namespace sluice::cli
