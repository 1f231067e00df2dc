#include "server/cli/run_lines.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "pools/mutex.h"
#include "server/base/descriptor.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/cli/line_reader.h"
#include "server/cli/output.h"
#include "server/cli/stream_job.h"

namespace sluice::cli {
namespace {

// Results that overtake a slow line wait here in memory. We send as far ahead as would fill
// kMostHeldBytes with results of the usual size.
constexpr uint64_t kMostLinesAhead = 1 << 16;
constexpr size_t kMostHeldBytes = size_t{64} << 20;
constexpr int kLinesPerMessage = 512;
constexpr uint64_t kFewestLinesAhead = kLinesPerMessage;
constexpr Duration kProgressInterval = std::chrono::milliseconds(100);

// A count on the last line of a terminal. It keeps out of the way of results on the same one.
class Progress {
 public:
  ~Progress() { Clear(); }

  void Show(uint64_t done, uint64_t sent) {
    const TimePoint now = Clock::Steady().Now();
    if (!enabled_ || now < next_) return;
    next_ = now + kProgressInterval;
    absl::FPrintF(stderr, "\r%d done, %d in flight, %.0f a second\x1b[K", done, sent - done,
                  static_cast<double>(done) / Seconds(now - start_));
  }

  void Clear() const {
    if (enabled_) absl::FPrintF(stderr, "\r\x1b[K");
  }

 private:
  const bool enabled_ = isatty(STDERR_FILENO) != 0 && isatty(STDOUT_FILENO) == 0;
  const TimePoint start_ = Clock::Steady().Now();
  TimePoint next_ = start_;
};

// One thread sends lines as they are read, while the caller's prints results in input order.
class LineRun {
 public:
  LineRun(Client& client, const v1::RunRequest& job, Duration deadline)
      : stream_(client.OpenStream(deadline)), job_(ToStreamJob(job)) {}

  absl::Status Run() {
    absl::Status sent;
    std::thread sender([&] {
      sent = Send();
      stream_->WritesDone();
    });
    absl::Status status = Receive();
    StopSending(/*cancel=*/!status.ok());
    sender.join();
    progress_.Clear();
    for (v1::RunStreamResponse unwanted; stream_->Read(unwanted);) continue;
    const absl::Status call = stream_->Finish();
    if (status.ok() && !call.ok()) status = Salvage(call);
    status.Update(sent);
    if (!status.ok() || failed_ == 0) return status;
    return absl::UnknownError(absl::StrCat(failed_, " of ", printed_, " lines failed"));
  }

 private:
  absl::Status Send() {
    LineReader reader;
    v1::RunStreamRequest request;
    request.set_wait_for_room(true);
    uint64_t tag = 0;
    while (!reader.at_end() && AwaitInput()) {
      SLUICE_ASSIGN_OR_RETURN(lines, reader.Read());
      for (const absl::string_view& line : lines) {
        v1::StreamJob& job = *request.add_jobs() = job_;
        job.set_tag(tag++);
        job.set_payload(line.data(), line.size());
        if (request.jobs_size() < kLinesPerMessage && &line != &lines.back()) continue;
        if (!AwaitTurn(tag) || !stream_->Write(request)) return absl::OkStatus();
        request.clear_jobs();
      }
    }
    return absl::OkStatus();
  }

  // Each is false when there is no point in sending more.
  bool AwaitInput() const {
    std::array<pollfd, 2> events = {{{STDIN_FILENO, POLLIN}, {stop_.get(), POLLIN}}};
    TEMP_FAILURE_RETRY(poll(events.data(), events.size(), -1));
    return events[1].revents == 0;
  }
  bool AwaitTurn(uint64_t sent) {
    MutexLock lock(mutex_);
    while (!stopped_ && sent > send_limit_) mutex_.Wait(changed_);
    sent_ = sent;
    return !stopped_;
  }

  void StopSending(bool cancel) {
    if (cancel) stream_->Cancel();
    eventfd_write(stop_.get(), 1);
    MutexLock lock(mutex_);
    stopped_ = true;
    changed_.notify_one();
  }

  absl::Status Receive() {
    for (v1::RunStreamResponse response; stream_->Read(response);) {
      for (v1::StreamResult& result : *response.mutable_results()) {
        // It would be the same for every line.
        if (result.reason() == "UNKNOWN_CATEGORY" || result.reason() == "BAD_CATEGORY" ||
            result.reason() == "PERMISSION_DENIED" || result.reason() == "BAD_HEADERS" ||
            result.reason() == "BAD_KEY") {
          return absl::InvalidArgumentError(CleanText(result.message()));
        }
        SLUICE_RETURN_IF_ERROR(Hold(result));
      }
      SLUICE_RETURN_IF_ERROR(PrintInOrder());
      progress_.Show(answered_, AllowMore());
    }
    return absl::OkStatus();
  }

  absl::Status Hold(v1::StreamResult& result) {
    const uint64_t place = result.tag() - printed_;
    if (place >= kMostLinesAhead) {
      return absl::InternalError("a result has a tag that was not sent");
    }
    if (place >= held_.size()) held_.resize(place + 1);
    const bool ok = result.code() == 0;
    held_[place] = {ok, std::move(ok ? *result.mutable_result() : *result.mutable_message())};
    answered_bytes_ += held_[place]->text.size();
    ++answered_;
    return absl::OkStatus();
  }

  // A failed line leaves an empty one, so that the output still lines up with the input.
  absl::Status PrintInOrder() {
    std::string output;
    for (; !held_.empty() && held_.front(); held_.pop_front()) {
      const auto& [ok, text] = *held_.front();
      ++printed_;
      if (ok) {
        output += text;
      } else {
        ++failed_;
        progress_.Clear();
        Complain(absl::StrCat("line ", printed_, ": ", CleanText(text)));
      }
      if (!ok || text.empty() || text.back() != '\n') output += '\n';
    }
    return Print(output);
  }

  // Returns how many lines have been sent.
  uint64_t AllowMore() {
    MutexLock lock(mutex_);
    const uint64_t lines_that_fit = kMostHeldBytes * answered_ / (answered_bytes_ + 1);
    send_limit_ = printed_ + std::clamp(lines_that_fit, kFewestLinesAhead, kMostLinesAhead);
    changed_.notify_one();
    return sent_;
  }

  // The call broke off. Prints the results that had overtaken a line which now has none.
  absl::Status Salvage(const absl::Status& call) {
    for (std::optional<Answer>& answer : held_) {
      if (!answer) answer = {false, "no result arrived"};
    }
    SLUICE_RETURN_IF_ERROR(PrintInOrder());
    if (printed_ == 0) return call;
    return {call.code(), absl::StrCat("stopped after line ", printed_, ": ", call.message())};
  }

  struct Answer {
    bool ok;
    std::string text;
  };

  const std::unique_ptr<JobStream> stream_;
  const v1::StreamJob job_;
  const Descriptor stop_{eventfd(0, EFD_CLOEXEC)};
  std::condition_variable changed_;

  // The receiving thread's own.
  Progress progress_;
  std::deque<std::optional<Answer>> held_;  // From the first line that is not yet printed.
  uint64_t answered_bytes_ = 0;
  uint64_t answered_ = 0;
  uint64_t printed_ = 0;
  uint64_t failed_ = 0;

  Mutex mutex_;
  uint64_t sent_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t send_limit_ ABSL_GUARDED_BY(mutex_) = kFewestLinesAhead;
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace

absl::Status RunLines(Client& client, const v1::RunRequest& job, Duration deadline) {
  return LineRun(client, job, deadline).Run();
}

}  // namespace sluice::cli
