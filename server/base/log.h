#pragma once

#include <atomic>
#include <initializer_list>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "pools/clock.h"

namespace sluice {

enum class LogLevel { kInfo, kWarning, kError };
enum class LogFormat { kText, kJson };

struct LogField {
  LogField(absl::string_view name, const absl::AlphaNum& value)
      : name(name), value(value.Piece()) {}

  absl::string_view name;
  std::string value;
};

// Writes one line to standard error. Any bytes are safe in the message and the values. It never
// blocks: if nothing reads standard error, the oldest unwritten lines are dropped.
void Log(LogLevel level, absl::string_view message, std::initializer_list<LogField> fields = {});

// Log does nothing before StartLogging. StopLogging writes out what is left.
void StartLogging(LogFormat format);
void StopLogging();

// Keeps an event that callers can cause from flooding the log.
class LogThrottle {
 public:
  // True at most once in ten seconds.
  bool Allow();

 private:
  std::atomic<TimePoint> next_{TimePoint::min()};
};

}  // namespace sluice
