#include "server/base/text.h"

#include <gtest/gtest.h>

#include <random>

namespace sluice {
namespace {

TEST(CleanTextTest, KeepsTextAndEscapesControls) {
  EXPECT_EQ(CleanText("naïve 日本語 'a' \"b\""), "naïve 日本語 'a' \"b\"");
  EXPECT_EQ(CleanText("a\nb\x1b[0m\xc2\x9b"), "a\\nb\\x1b[0m\\xc2\\x9b");
  EXPECT_EQ(CleanText("日本語", 4), "日...");
}

TEST(CleanTextTest, AnyBytesBecomeOneLineOfUtf8) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes(random() % 24, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    const std::string clean = CleanText(bytes);
    ASSERT_TRUE(IsUtf8(clean));
    ASSERT_EQ(CleanText(clean), clean);
    ASSERT_EQ(clean.find_first_of(std::string("\0\n\r\x1b", 4)), std::string::npos);
  }
}

TEST(SuggestTest, NamesTheNearestChoiceOrListsThem) {
  EXPECT_EQ(Suggest("queue-size", {"size", "queue_size"}), "did you mean 'queue_size'?");
  EXPECT_EQ(Suggest("threads", {"size", "core"}), "choose from size, core");
}

}  // namespace
}  // namespace sluice
