#include "server/handlers/worker_log.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <array>
#include <vector>

#include "server/base/log.h"
#include "server/process/run_to_end.h"

namespace sluice {
namespace {

constexpr size_t kPipeBytes = size_t{64} << 10;
constexpr size_t kLongestLine = 4096;
constexpr int kMostLinesInASecond = 200;

}  // namespace

WorkerLog::WorkerLog(Pipe pipe, std::string category, pid_t pid)
    : pipe_(std::move(pipe)), category_(std::move(category)), pid_(pid) {
  fcntl(descriptor(), F_SETFL, O_NONBLOCK);
}

void WorkerLog::Forget() {
  if (int unread = 0; ioctl(descriptor(), FIONREAD, &unread) == 0 && unread > 0) Drain();
  forget_ = true;
}

std::string WorkerLog::Drain(bool to_the_end) {
  std::array<char, kPipeBytes> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::vector<std::string> lines;
  std::string tail;
  {
    MutexLock lock(mutex_);
    if (forget_.exchange(false)) tail_.clear();
    const ssize_t count = read(descriptor(), buffer.data(), buffer.size());
    absl::string_view text(buffer.data(), std::max<ssize_t>(0, count));
    KeepTail(tail_.append(text.data(), text.size()));
    tail = tail_;

    if (const TimePoint now = Clock::Steady().Now(); now >= second_end_) {
      second_end_ = now + std::chrono::seconds(1);
      lines_this_second_ = 0;
    }
    while ((!text.empty() || (to_the_end && !line_.empty())) &&
           lines_this_second_ <= kMostLinesInASecond) {
      const size_t end = text.find('\n');
      line_ += std::string(text.substr(0, std::min(end, kLongestLine - line_.size())));
      if (end == absl::string_view::npos && !to_the_end) break;
      text.remove_prefix(end == absl::string_view::npos ? text.size() : end + 1);
      if (++lines_this_second_ > kMostLinesInASecond) {
        line_ = "(too many lines; the rest of this second's are left out)";
      }
      lines.push_back(std::exchange(line_, {}));
    }
  }
  for (const std::string& line : lines) {
    Log(LogLevel::kInfo, "worker output", {{"category", category_}, {"pid", pid_}, {"line", line}});
  }
  return tail;
}

}  // namespace sluice
