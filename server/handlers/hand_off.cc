#include "server/handlers/hand_off.h"

#include <sys/socket.h>

#include <array>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "server/process/run_to_end.h"

namespace sluice {

Job* HandOff::Run() {
  FrameWriter& writer = worker_.writer();
  const bool is_veteran = worker_.jobs() > 0;
  const uint64_t start = writer.added();
  first_id_ = worker_.TakeIds(jobs_.size());
  sent_.reserve(jobs_.size());
  undelivered_.reserve(jobs_.size());
  for (uint32_t id = first_id_; const Job* job : jobs_) {
    writer.AddJob(*job, id++, /*last=*/job == jobs_.back());
    sent_.push_back({writer.added()});
  }
  worker_.errors().Forget();
  worker_.Send();

  std::string fault;
  for (bool first = true; fault.empty() && !worker_.at_end(); first = false) {
    if (writer.empty() &&
        (first || Clock::Steady().Now() < start_ + WorkerProcess::kLongestBlock)) {
      worker_.Receive(/*block=*/true);
    } else {
      fault = Wait();
    }
    if (fault.empty()) fault = TakeFrames();
    if (unanswered_ == 0) {
      if (!fault.empty()) FailTheRest(fault, worker_.End(Duration::zero()));
      return jobs_[undelivered_.back()];
    }
    if (!undelivered_.empty()) deliver_(undelivered_);
    undelivered_.erase(undelivered_.begin(), undelivered_.end());
  }

  const WorkerProcess::Ending ending = worker_.End(fault.empty() ? kKillGrace : Duration::zero());
  // A worker may exit between jobs. One that has never done a job gets no such doubt, or a worker
  // that always exits would be started again for ever.
  const bool read_nothing =
      unanswered_ == jobs_.size() && writer.sent() - worker_.Unread() <= start;
  return fault.empty() && is_veteran && read_nothing ? nullptr : FailTheRest(fault, ending);
}

std::string HandOff::Wait() {
  if (!bell_) {
    absl::StatusOr<Bell> bell = Bell::Open();
    if (!bell.ok()) return absl::StrCat("was killed, since the server ", bell.status().message());
    const Ring ring{bell_.emplace(*std::move(bell))};
    auto& callbacks = on_stop_.emplace();
    callbacks.emplace_back(terms_.abort, ring);
    for (size_t i = 0; i < jobs_.size(); ++i) {
      if (!sent_[i].answered) callbacks.emplace_back(jobs_[i]->stop_token(), ring);
    }
  }
  const TimePoint kill_at = After(start_, terms_.timeout);
  enum { kSocket, kExit, kBell };
  const auto wanted = static_cast<int16_t>(worker_.writer().empty() ? POLLIN : POLLIN | POLLOUT);
  std::array<pollfd, 3> events = {{{worker_.socket(), wanted},
                                   {worker_.exit_descriptor(), POLLIN},
                                   {bell_->descriptor(), POLLIN}}};
  PollUntil(events, kill_at);
  if (terms_.abort.stop_requested()) return "was killed at shutdown";
  if (Clock::Steady().Now() >= kill_at) return "was killed at the category's timeout";
  if (events[kBell].revents != 0) {
    bell_->Silence();
    SendCancels();
  }
  // What it wrote can still be received, and then comes the end.
  if (events[kExit].revents != 0) shutdown(worker_.socket(), SHUT_RDWR);
  if ((events[kSocket].revents & ~POLLOUT) != 0) worker_.Receive(/*block=*/false);
  if (!worker_.at_end()) worker_.Send();
  return "";
}

void HandOff::SendCancels() {
  for (uint32_t i = 0; i < jobs_.size(); ++i) {
    Sent& sent = sent_[i];
    if (sent.answered || sent.cancelled || !jobs_[i]->stop_token().stop_requested()) continue;
    sent.cancelled = true;
    worker_.writer().AddCancel(first_id_ + i);
  }
}

std::string HandOff::TakeFrames() {
  for (Frame frame; worker_.reader().Next(frame);) {
    if (std::string fault = Take(frame); !fault.empty()) return fault;
  }
  return worker_.reader().fault();
}

std::string HandOff::Take(const Frame& frame) {
  if (frame.kind == FrameKind::kHello) return "said hello twice";
  const uint32_t index = frame.id - first_id_;
  const uint32_t age = first_id_ - frame.id;  // Ids wrap around.
  if (index >= jobs_.size() && age > worker_.jobs() - jobs_.size()) {
    return absl::StrCat("wrote a frame with the id ", frame.id, ", which no job has had");
  }
  if (index >= jobs_.size() || sent_[index].answered) {
    if (frame.kind != FrameKind::kProgress && terms_.stray_log.Allow()) {
      Log(LogLevel::kWarning, "a worker answered a job twice, and the first answer stands",
          {{"category", terms_.category}});
    }
    return "";
  }
  Job& job = *jobs_[index];
  if (frame.kind == FrameKind::kProgress) {
    if (float fraction = -1;
        absl::SimpleAtof(frame.body, &fraction) && fraction >= 0 && fraction <= 1) {
      job.ReportProgress(fraction);
    } else if (terms_.stray_log.Allow()) {
      Log(LogLevel::kWarning, "a worker reported progress that is not a number from 0 to 1",
          {{"category", terms_.category}});
    }
    return "";
  }
  if (worker_.writer().sent() < sent_[index].end) return "answered a job before it had read it";
  Answer(frame, job);
  sent_[index].answered = true;
  undelivered_.push_back(index);
  --unanswered_;
  return "";
}

void HandOff::Answer(const Frame& frame, Job& job) {
  if (frame.kind != FrameKind::kResult) {
    return job.Fail("the worker reported a failure", frame.body,
                    frame.kind == FrameKind::kFinalFailure);
  }
  if (const absl::Status read = UnpackHeaders(frame.headers, job.response_headers); !read.ok()) {
    return job.Fail("the worker's headers are malformed", read.message(), /*final=*/true);
  }
  worker_.reader().TakeBody(frame, job.payload);  // Its memory usually fits the result.
  job.Succeed(std::move(job.payload));
}

Job* HandOff::FailTheRest(const std::string& fault, const WorkerProcess::Ending& ending) {
  const bool inside_a_frame = worker_.reader().fault().empty() && worker_.reader().inside_a_frame();
  const std::string cause = absl::StrCat("the worker ", fault.empty() ? ending.how : fault,
                                         inside_a_frame ? ", in the middle of a frame" : "");
  Log(LogLevel::kWarning, "a worker has ended", {{"category", terms_.category}, {"cause", cause}});
  Job* failed = nullptr;
  for (size_t i = 0; i < jobs_.size(); ++i) {
    if (sent_[i].answered) continue;
    failed = jobs_[i];
    failed->Fail(cause, ending.last_words);
    failed->error->blame = Error::Blame::kBreakdown;
  }
  return failed;
}

}  // namespace sluice
