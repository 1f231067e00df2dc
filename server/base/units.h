#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "pools/clock.h"

namespace sluice {

// Reads text such as `250ms`, `1.5s` or `1h30m`. Only 0 may go without a unit, and nothing may be
// negative. An error gives an example.
absl::StatusOr<Duration> ParseDuration(absl::string_view text);
// kForever is `none`.
std::string FormatDuration(Duration duration);
// To about three figures, such as 250ms or 3m5s.
std::string Roughly(Duration time);

// Reads text such as `512`, `64KiB` or `1.5 GB`. KiB is 1,024 bytes and kB is 1,000.
absl::StatusOr<int64_t> ParseBytes(absl::string_view text);
// To four figures or so, in the largest binary unit that fits.
std::string FormatBytes(int64_t bytes);

inline constexpr auto kLongestDuration = std::chrono::hours(24 * 365 * 10);

// To and from google.protobuf.Duration, in which anything past kLongestDuration is kForever.
void ToProto(Duration duration, auto* message) {
  message->set_seconds(duration / std::chrono::seconds(1));
  message->set_nanos(static_cast<int32_t>((duration % std::chrono::seconds(1)).count()));
}
Duration FromProto(const auto& message) {
  const std::chrono::seconds seconds(message.seconds());
  if (seconds > kLongestDuration) return kForever;
  return std::max<std::chrono::seconds>(seconds, -kLongestDuration) + Duration(message.nanos());
}

inline TimePoint SteadyNow() { return Clock::Steady().Now(); }

// To and from google.protobuf.Timestamp.
using WallTime = std::chrono::time_point<std::chrono::system_clock, Duration>;
void ToProto(WallTime time, auto* message) { ToProto(time.time_since_epoch(), message); }
WallTime WallTimeOf(const auto& message) {
  return WallTime(std::chrono::seconds(message.seconds()) + Duration(message.nanos()));
}
// In UTC, to the second.
std::string FormatTime(WallTime time);

}  // namespace sluice
