#include "server/rpc/slow_readers.h"

#include <utility>

#include "server/base/log.h"

namespace sluice {
namespace {

constexpr Duration kCheckInterval = std::chrono::milliseconds(200);
constexpr Duration kLeastPatience = std::chrono::seconds(1);

}  // namespace

void SlowReaders::Add(Writer& writer) {
  const TimePoint now = clock_.Now();
  MutexLock lock(mutex_);
  writer.since_ = now;
  writers_.PushBack(writer);
  if (!std::exchange(alarm_set_, true)) alarm_.FireBy(now + kCheckInterval);
}

void SlowReaders::Remove(Writer& writer) {
  MutexLock lock(mutex_);
  writers_.Remove(writer);
}

void SlowReaders::Check() {
  const TimePoint now = clock_.Now();
  int abandoned = 0;
  {
    MutexLock lock(mutex_);
    int64_t bytes = 0;
    for (Writer* writer = writers_.back(); writer != nullptr; writer = Writers::Previous(*writer)) {
      bytes += static_cast<int64_t>(writer->unsent_bytes());
      if (bytes <= limit_ || now - writer->since_ < kLeastPatience) continue;
      writer->Abandon();
      ++abandoned;
    }
    alarm_set_ = !writers_.empty();
    if (alarm_set_) alarm_.FireBy(now + kCheckInterval);
  }
  static LogThrottle throttle;
  if (abandoned > 0 && throttle.Allow()) {
    Log(LogLevel::kWarning,
        "cancelling calls whose replies are not taken, to stay within request_memory",
        {{"calls", abandoned}});
  }
}

}  // namespace sluice
