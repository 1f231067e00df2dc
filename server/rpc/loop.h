#pragma once

#include <grpcpp/alarm.h>
#include <grpcpp/completion_queue.h>

#include <atomic>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "pools/mutex.h"
#include "server/job/error.h"

namespace sluice {

// What a completion queue's tag points to.
class Event {
 public:
  virtual void Fire(bool ok) = 0;

 protected:
  ~Event() = default;
};

template <typename Owner, void (Owner::*Handle)(bool)>
class MemberEvent final : public Event {
 public:
  explicit MemberEvent(Owner& owner) : owner_(owner) {}
  void Fire(bool ok) override { (owner_.*Handle)(ok); }
  void* tag() { return static_cast<Event*>(this); }

 private:
  Owner& owner_;
};

// A stream, as its loop sees it.
class OpenStream {
 public:
  // Makes whatever progress is possible. It may destroy the stream.
  virtual void Pump() = 0;
  virtual void Close(const Error& error) = 0;

 protected:
  ~OpenStream() = default;
};

// One completion queue and the one thread that serves it. A call stays on its loop, so it needs
// no lock. Nothing that runs on a loop may block.
class Loop {
 public:
  explicit Loop(std::unique_ptr<grpc::ServerCompletionQueue> queue) : queue_(std::move(queue)) {}
  ~Loop();

  grpc::ServerCompletionQueue* queue() const { return queue_.get(); }
  // While this loop has work, `standby` looks at its own queue only every kStandbyNap. Any thread
  // that waits on a queue also takes turns at reading the sockets, and a job that the wrong thread
  // reads needs one more wake-up, which is a fifth of a short call's latency.
  void Start(const std::string& thread_name, Loop* standby = nullptr);
  // Waits until every call has ended, so the server must have been shut down.
  void Stop();

  // From any thread: fires `event` on the loop. Events posted together cost one wake-up.
  void Post(Event& event);
  // On the loop: fires `event` after all that has already happened.
  void Defer(Event& event);
  // The loop whose thread this is.
  static Loop& Current();
  // From any thread.
  void PumpStreams() { Post(pump_streams_); }
  void CloseStreams() { Post(close_streams_); }
  // True once the streams are closed, and every call from before that has had its whole reply.
  bool owes_nothing() const { return closing_ && accepted_ == 0; }

  // On the loop, or before Start.
  void AddCall() { ++calls_; }
  // For a call that has arrived. False once the streams have been closed. Pass it to RemoveCall.
  bool Accept() {
    if (!closing_) ++accepted_;
    return !closing_;
  }
  void RemoveCall(bool accepted) {
    --calls_;
    if (accepted) --accepted_;
  }
  void AddStream(OpenStream& stream);
  void RemoveStream(OpenStream& stream) { streams_.erase(&stream); }

 private:
  static constexpr Duration kStandbyNap = std::chrono::milliseconds(2);

  void Run(Loop* standby);
  void StandBy();
  void OnStandBy(bool ok);
  void OnMail(bool ok);
  void MarkQueue();
  void OnMark(bool ok);
  void OnPumpStreams(bool ok);
  void OnCloseStreams(bool ok);
  void OnStop(bool /*ok*/) { stopping_ = true; }

  const std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  MemberEvent<Loop, &Loop::OnMail> mail_arrived_{*this};
  MemberEvent<Loop, &Loop::OnMark> mark_reached_{*this};
  MemberEvent<Loop, &Loop::OnPumpStreams> pump_streams_{*this};
  MemberEvent<Loop, &Loop::OnCloseStreams> close_streams_{*this};
  MemberEvent<Loop, &Loop::OnStop> stop_{*this};
  MemberEvent<Loop, &Loop::OnStandBy> stand_by_{*this};
  std::atomic<bool> asked_to_stand_by_ = false;
  std::thread thread_;

  // The loop's own.
  size_t calls_ = 0;
  absl::flat_hash_set<OpenStream*> streams_;
  std::vector<Event*> delivering_;
  std::vector<Event*> before_mark_;
  std::vector<Event*> after_mark_;
  grpc::Alarm mark_;  // In the queue while `before_mark_` is not empty.
  bool nap_due_ = false;
  std::atomic<bool> closing_ = false;
  std::atomic<int> accepted_ = 0;
  bool stopping_ = false;

  alignas(64) Mutex mutex_;
  std::vector<Event*> mail_ ABSL_GUARDED_BY(mutex_);
  grpc::Alarm doorbell_;  // Rung by whoever finds the mail empty.
};

}  // namespace sluice
