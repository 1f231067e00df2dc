#include "server/base/units.h"

#include <gtest/gtest.h>

namespace sluice {
namespace {

using namespace std::chrono_literals;

TEST(UnitsTest, Durations) {
  EXPECT_EQ(*ParseDuration("250ms\n"), 250ms);
  EXPECT_EQ(*ParseDuration("1h 30m"), 90min);
  EXPECT_EQ(*ParseDuration("0"), 0s);
  for (const char* bad : {"", "30", "-1s", "inf", "1 5s", "1,5s", "soon", "99999999h"}) {
    EXPECT_FALSE(ParseDuration(bad).ok()) << bad;
  }
}

TEST(UnitsTest, Bytes) {
  EXPECT_EQ(*ParseBytes("4096"), 4096);
  EXPECT_EQ(*ParseBytes("1.5 KiB"), 1536);
  EXPECT_EQ(*ParseBytes("2mb"), 2'000'000);
  EXPECT_EQ(*ParseBytes("256Mi"), 256 << 20);
  for (const char* bad : {"", "MiB", "-1", "1.5", "1,024", "4M", "1e30", "99999999TiB"}) {
    EXPECT_FALSE(ParseBytes(bad).ok()) << bad;
  }
  EXPECT_EQ(FormatBytes(256 << 20), "256MiB");
}

}  // namespace
}  // namespace sluice
