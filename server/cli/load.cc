#include "server/cli/load.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <limits>
#include <thread>

#include "pools/mutex.h"
#include "server/base/sleep.h"
#include "server/base/status_macros.h"
#include "server/cli/stream_job.h"

namespace sluice::cli {
namespace {

constexpr size_t kFullMessageBytes = size_t{1} << 20;

TimePoint Now() { return Clock::Steady().Now(); }

// When each job is to be sent. At a fixed rate a job's latency counts from then even if we send
// it late, so that a server which stalls cannot hide the stall by slowing us down.
class Timetable {
 public:
  // For share `share` of `shares`, when several connections take turns.
  Timetable(const BenchOptions& options, TimePoint start, int share, int shares)
      : rate_(options.rate),
        jobs_(options.jobs.value_or(std::numeric_limits<int64_t>::max())),
        start_(start),
        end_(After(start, options.duration)),
        next_(share),
        step_(shares) {}

  // kNever when there are no more.
  TimePoint Due(TimePoint now) const {
    const double offset = rate_ ? std::min(1e18, static_cast<double>(next_) * 1e9 / *rate_) : 0;
    const TimePoint due = rate_ ? start_ + Duration(static_cast<int64_t>(offset)) : now;
    return next_ >= jobs_ || due >= end_ || now >= After(end_, kLateness) ? kNever : due;
  }
  void Advance() { next_ += step_; }

 private:
  static constexpr Duration kLateness = std::chrono::milliseconds(100);

  const std::optional<double> rate_;
  const int64_t jobs_;
  const TimePoint start_;
  const TimePoint end_;
  int64_t next_;
  const int step_;
};

// Errors that every later job would get too.
bool IsHopeless(absl::StatusCode code) {
  return code == absl::StatusCode::kNotFound || code == absl::StatusCode::kInvalidArgument ||
         code == absl::StatusCode::kUnauthenticated ||
         code == absl::StatusCode::kPermissionDenied || code == absl::StatusCode::kUnavailable;
}

// Counts the next call to end, and keeps in `status` an error that should end the run. False if
// `until` comes first.
bool CountNext(RunCalls& calls, TimePoint until, BenchReport& report, absl::Status& status) {
  const std::optional<RunCalls::Ended> ended = calls.Next(until);
  if (!ended) return false;
  report.Add(ended->status.code(), ended->status.message(), Now() - ended->label);
  if (IsHopeless(ended->status.code())) status.Update(ended->status);
  return true;
}

absl::Status RunClosedLoop(RunCalls& calls, const BenchOptions& options, BenchReport& report) {
  Timetable timetable(options, Now(), 0, 1);
  absl::Status status;
  for (int in_flight = 0;;) {
    const TimePoint due =
        status.ok() && in_flight < options.concurrency ? timetable.Due(Now()) : kNever;
    if (due != kNever) {
      calls.Start(due, options.deadline);
      timetable.Advance();
      ++in_flight;
    } else if (in_flight-- == 0 || !CountNext(calls, kNever, report, status)) {
      return status;
    }
  }
}

// A thread of its own sends, because gRPC waits in whole milliseconds and would send each job late.
absl::Status RunAtRate(RunCalls& calls, const BenchOptions& options, BenchReport& report) {
  constexpr Duration kCheckInterval = std::chrono::milliseconds(10);
  std::atomic<int> in_flight = 0;
  std::atomic<bool> sending = true;
  std::jthread sender([&](const std::stop_token& stop) {
    Timetable timetable(options, Now(), 0, 1);
    for (TimePoint due; !stop.stop_requested() && (due = timetable.Due(Now())) != kNever;
         timetable.Advance()) {
      if (const Duration early = due - Now(); early > Duration::zero()) Sleep(early, stop);
      in_flight.wait(options.concurrency);
      ++in_flight;
      calls.Start(due, options.deadline);
    }
    sending = false;
  });
  absl::Status status;
  while (sending || in_flight > 0) {
    if (!CountNext(calls, Now() + kCheckInterval, report, status)) continue;
    --in_flight;
    in_flight.notify_one();
    if (!status.ok()) sender.request_stop();
  }
  return status;
}

absl::Status RunUnary(const ClientOptions& server, const BenchOptions& options,
                      BenchReport& report) {
  Client client(server);
  const auto calls = client.OpenRunCalls(options.job, options.connections - 1);
  return (options.rate ? RunAtRate : RunClosedLoop)(*calls, options, report);
}

// One connection's share of a streamed benchmark. A job's tag is the time when it was due.
class StreamLoad {
 public:
  StreamLoad(const ClientOptions& server, const BenchOptions& options, TimePoint start, int share)
      : options_(options),
        client_(server),
        stream_(client_.OpenStream(options.deadline)),
        timetable_(options, start, share, options.connections),
        room_(std::max(1, options.concurrency / options.connections)),
        batch_(
            std::clamp<int>(static_cast<int>(kFullMessageBytes / (options.job.ByteSizeLong() + 1)),
                            1, std::min(options.batch, room_))),
        sender_([this] { Send(); }),
        receiver_([this] { Receive(); }) {}

  absl::Status Finish(BenchReport& total) {
    receiver_.join();
    sender_.join();
    total.Merge(report_);
    status_.Update(stream_->Finish());
    return status_;
  }

 private:
  void Send() {
    const v1::StreamJob job = ToStreamJob(options_.job);
    v1::RunStreamRequest request;
    request.set_wait_for_room(options_.wait_for_room);
    for (TimePoint first; (first = timetable_.Due(Now())) != kNever && AwaitRoom(first);) {
      const TimePoint now = Now();
      int count = 0;
      for (TimePoint due; count < batch_ && (due = timetable_.Due(now)) <= now; ++count) {
        if (count == request.jobs_size()) *request.add_jobs() = job;
        request.mutable_jobs(count)->set_tag(due.time_since_epoch().count());
        timetable_.Advance();
      }
      request.mutable_jobs()->DeleteSubrange(count, request.jobs_size() - count);
      AddRoom(-count);
      if (!stream_->Write(request)) break;
    }
    stream_->WritesDone();
  }

  void Receive() {
    for (v1::RunStreamResponse response; stream_->Read(response);) {
      const TimePoint now = Now();
      for (const v1::StreamResult& result : response.results()) {
        const auto code = static_cast<absl::StatusCode>(result.code());
        report_.Add(code, result.message(), now - TimePoint(Duration(result.tag())));
        if (!IsHopeless(code) || !status_.ok()) continue;
        status_ = {code, result.message()};
        StopSending();
      }
      AddRoom(response.results_size());
    }
    StopSending();
  }

  // False when there is no point in sending more.
  bool AwaitRoom(TimePoint not_before) {
    MutexLock lock(mutex_);
    while (!stopped_ && room_ < batch_) mutex_.Wait(changed_);
    while (!stopped_ && Now() < not_before) mutex_.Wait(changed_, not_before);
    return !stopped_;
  }

  void AddRoom(int jobs) {
    MutexLock lock(mutex_);
    room_ += jobs;
    if (room_ >= batch_) changed_.notify_one();
  }

  void StopSending() {
    MutexLock lock(mutex_);
    stopped_ = true;
    changed_.notify_one();
  }

  const BenchOptions& options_;
  Client client_;
  const std::unique_ptr<JobStream> stream_;
  Timetable timetable_;  // The sender's own.
  BenchReport report_;   // The receiver's own.
  absl::Status status_;  // The receiver's own.
  std::condition_variable changed_;

  Mutex mutex_;
  int room_ ABSL_GUARDED_BY(mutex_);
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;

  const int batch_;
  std::thread sender_;
  std::thread receiver_;
};

absl::Status RunStreams(const ClientOptions& server, const BenchOptions& options,
                        BenchReport& report) {
  const TimePoint start = Now();
  std::deque<StreamLoad> loads;
  for (int i = 0; i < options.connections; ++i) loads.emplace_back(server, options, start, i);
  absl::Status status;
  for (StreamLoad& load : loads) status.Update(load.Finish(report));
  return status;
}

}  // namespace

absl::Status GenerateLoad(const ClientOptions& server, const BenchOptions& options,
                          BenchReport& report) {
  return (options.stream ? RunStreams : RunUnary)(server, options, report);
}

}  // namespace sluice::cli
