#include "server/rpc/loop.h"

#include <pthread.h>

namespace sluice {
namespace {

thread_local Loop* current = nullptr;

Error ShuttingDown() {
  return {absl::StatusCode::kUnavailable, "SHUTDOWN",
          "the server is shutting down; a job that has no result never started"};
}

}  // namespace

Loop::~Loop() {
  queue_->Shutdown();
  void* tag = nullptr;
  for (bool ok = false; queue_->Next(&tag, &ok);) continue;
}

void Loop::Start(const std::string& thread_name, Loop* standby) {
  thread_ = std::thread([this, standby] { Run(standby); });
  pthread_setname_np(thread_.native_handle(), thread_name.c_str());
}

void Loop::Stop() {
  Post(stop_);
  thread_.join();
}

Loop& Loop::Current() { return *current; }

void Loop::Run(Loop* standby) {
  current = this;
  void* tag = nullptr;
  bool ok = false;
  while (!stopping_ || calls_ > 0) {
    const gpr_timespec until = (nap_due_ ? gpr_inf_past : gpr_inf_future)(GPR_CLOCK_MONOTONIC);
    if (queue_->AsyncNext(&tag, &ok, until) == grpc::CompletionQueue::GOT_EVENT) {
      static_cast<Event*>(tag)->Fire(ok);
      if (standby != nullptr) standby->StandBy();
    } else if (std::exchange(nap_due_, false)) {
      asked_to_stand_by_ = false;
      std::this_thread::sleep_for(kStandbyNap);
    }
  }
}

void Loop::StandBy() {
  if (!asked_to_stand_by_ && !asked_to_stand_by_.exchange(true)) Post(stand_by_);
}

void Loop::OnStandBy(bool /*ok*/) { nap_due_ = true; }

void Loop::Post(Event& event) {
  MutexLock lock(mutex_);
  mail_.push_back(&event);
  // Under the lock, because the alarm must not be set again before this call has returned.
  if (mail_.size() == 1) {
    doorbell_.Set(queue_.get(), gpr_inf_past(GPR_CLOCK_MONOTONIC), mail_arrived_.tag());
  }
}

void Loop::OnMail(bool /*ok*/) {
  {
    MutexLock lock(mutex_);
    delivering_.swap(mail_);
  }
  for (Event* event : delivering_) event->Fire(true);
  delivering_.clear();
}

void Loop::Defer(Event& event) {
  after_mark_.push_back(&event);
  if (before_mark_.empty()) MarkQueue();
}

void Loop::MarkQueue() {
  before_mark_.swap(after_mark_);
  mark_.Set(queue_.get(), gpr_inf_past(GPR_CLOCK_MONOTONIC), mark_reached_.tag());
}

void Loop::OnMark(bool /*ok*/) {
  for (Event* event : before_mark_) event->Fire(true);
  before_mark_.clear();
  if (!after_mark_.empty()) MarkQueue();
}

void Loop::AddStream(OpenStream& stream) {
  streams_.insert(&stream);
  if (closing_) stream.Close(ShuttingDown());
}

void Loop::OnPumpStreams(bool /*ok*/) {
  for (OpenStream* stream : std::vector(streams_.begin(), streams_.end())) stream->Pump();
}

void Loop::OnCloseStreams(bool ok) {
  closing_ = true;
  for (OpenStream* stream : streams_) stream->Close(ShuttingDown());
  OnPumpStreams(ok);
}

}  // namespace sluice
