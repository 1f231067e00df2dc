#include "server/base/log.h"

#include <spdlog/async.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include <array>
#include <memory>

#include "absl/strings/str_replace.h"
#include "pools/mutex.h"
#include "pools/outcome.h"
#include "server/base/text.h"

namespace sluice {
namespace {

constexpr size_t kMostUnwrittenLines = 1024;
constexpr size_t kLongestValue = 2048;
constexpr Duration kThrottleInterval = std::chrono::seconds(10);
constexpr std::array kLevels = {spdlog::level::info, spdlog::level::warn, spdlog::level::err};

struct Output {
  LogFormat format;
  std::shared_ptr<spdlog::details::thread_pool> writer;
  std::shared_ptr<spdlog::logger> logger;
};

Mutex output_mutex;
std::shared_ptr<const Output> output ABSL_GUARDED_BY(output_mutex);

std::shared_ptr<const Output> CurrentOutput() {
  MutexLock lock(output_mutex);
  return output;
}

std::shared_ptr<const Output> ReplaceOutput(std::shared_ptr<const Output> next) {
  MutexLock lock(output_mutex);
  return std::exchange(output, std::move(next));
}

// Clean text has no control characters, so this is also a JSON string.
std::string Quoted(absl::string_view bytes) {
  const std::string clean = CleanText(bytes, kLongestValue);
  return absl::StrCat("\"", absl::StrReplaceAll(clean, {{"\\", "\\\\"}, {"\"", "\\\""}}), "\"");
}

}  // namespace

void StartLogging(LogFormat format) {
  const bool json = format == LogFormat::kJson;
  auto writer = std::make_shared<spdlog::details::thread_pool>(kMostUnwrittenLines, 1);
  auto logger = std::make_shared<spdlog::async_logger>(
      "sluice",
      std::make_shared<spdlog::sinks::stderr_color_sink_mt>(json ? spdlog::color_mode::never
                                                                 : spdlog::color_mode::automatic),
      writer, spdlog::async_overflow_policy::overrun_oldest);
  logger->set_pattern(
      json ? R"({"time":"%Y-%m-%dT%T.%eZ","level":"%l",%v})" : "%Y-%m-%dT%T.%eZ %^%-7l%$ %v",
      spdlog::pattern_time_type::utc);
  ReplaceOutput(std::make_shared<Output>(Output{format, std::move(writer), std::move(logger)}));
}

void StopLogging() { ReplaceOutput(nullptr); }

void Log(LogLevel level, absl::string_view message, std::initializer_list<LogField> fields) {
  const std::shared_ptr<const Output> out = CurrentOutput();
  if (out == nullptr) return;
  const bool json = out->format == LogFormat::kJson;
  std::string line = json ? "\"message\":" + Quoted(message) : CleanText(message, kLongestValue);
  for (const auto& [name, value] : fields) {
    if (json) {
      absl::StrAppend(&line, ",\"", name, "\":", Quoted(value));
    } else {
      absl::StrAppend(&line, " ", name, "=", IsName(value, "_-.:/*[]") ? value : Quoted(value));
    }
  }
  out->logger->log(kLevels[Index(level)], spdlog::string_view_t(line));
}

bool LogThrottle::Allow() {
  const TimePoint now = Clock::Steady().Now();
  TimePoint next = next_.load(std::memory_order_relaxed);
  return now >= next && next_.compare_exchange_strong(next, now + kThrottleInterval);
}

}  // namespace sluice
