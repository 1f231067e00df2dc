#include "server/rpc/loop.h"

#include <pthread.h>

namespace sluice {
namespace {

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

void Loop::Start(const std::string& thread_name) {
  thread_ = std::thread([this] { Run(); });
  pthread_setname_np(thread_.native_handle(), thread_name.c_str());
}

void Loop::Stop() {
  Post(stop_);
  thread_.join();
}

void Loop::Run() {
  void* tag = nullptr;
  bool ok = false;
  while (!(stopping_ && calls_ == 0) && queue_->Next(&tag, &ok)) static_cast<Event*>(tag)->Fire(ok);
}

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
