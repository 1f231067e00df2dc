#include <grpc/grpc.h>
#include <grpcpp/support/client_callback.h>

#include <atomic>
#include <optional>

#include "server/base/text.h"
#include "server/rpc/grpc_upstream.h"
#include "server/rpc/metadata.h"
#include "server/rpc/relay.h"
#include "server/rpc/server_call.h"
#include "server/rpc/status.h"

namespace sluice {
namespace {

// The call, if any, from whose own step this thread has entered a pool.
thread_local const void* entering_pool = nullptr;

// A call to any other method: a job whose handler is another gRPC service. Every kind of call is
// treated as a stream both ways. It reads nothing until it has a slot, and holds that slot until
// the service has given its status. All but OnSlot, Reply and RingStop run on its loop.
class ForwardedCall final : public GrpcCall<Call, Forwarding, grpc::GenericServerContext>,
                            private Ticket {
  using Self = ForwardedCall;
  using GrpcCall::context_;

 public:
  explicit ForwardedCall(const Forwarding& endpoint) : GrpcCall(endpoint) {
    context_.AsyncNotifyWhenDone(Expect(done_));
    endpoint.service.RequestCall(&context_, &caller_stream_, endpoint.loop.queue(),
                                 endpoint.loop.queue(), arrived_.tag());
  }

 private:
  // An event that is counted while it is due, and after which the call makes what progress it can.
  template <void (Self::*Handle)(bool)>
  struct Step final : Event {
    explicit Step(Self& call) : call(call) {}
    void Fire(bool ok) override {
      --call.events_due_;
      (call.*Handle)(ok);
      call.Pump();
    }
    Self& call;
  };
  struct RingStop {
    void operator()() const { call.endpoint_.loop.Post(*call.Expect(call.stopped_)); }
    Self& call;
  };

  Event* Expect(Event& event) {
    ++events_due_;
    return &event;
  }

  std::optional<absl::string_view> Authorization() const override {
    return OwnAuthorization(context_.client_metadata());
  }

  void OnArrived(bool ok) {
    if (!ok) return delete this;  // The server has shut down, and `done_` will never fire.
    AwaitForwardedCall(endpoint_);
    job.error = Refusal();
    replied_ = job.error != nullptr;
    if (!replied_) {
      job.category = context_.method();
      terms.deadline = deadline();
      terms.threadless = true;
      entering_pool = this;
      endpoint_.dispatcher.Dispatch(*this, std::array<Ticket*, 1>{this});
      entering_pool = nullptr;
    }
    Pump();
  }

  std::unique_ptr<Error> Refusal() {
    absl::Status status =
        endpoint_.dispatcher.routes()->Match(context_.method()) != nullptr &&
                IsMethodName(context_.method())
            ? Admit()
            : absl::UnimplementedError("the server neither has nor forwards the method " +
                                       Quote(context_.method()));
    if (status.ok()) status = CheckMetadata(context_.client_metadata());
    if (!status.ok()) return std::make_unique<Error>(Error::From(status));
    share_ = endpoint_.streams.Take(1);
    return share_ ? nullptr : std::make_unique<Error>(TooMany("streams open", endpoint_.streams));
  }

  void OnSlot(Lease lease) noexcept override {
    lease_.emplace(std::move(lease));
    entering_pool == this ? OnStarted(true) : endpoint_.loop.Post(*Expect(started_));
  }
  void Reply() noexcept override {
    entering_pool == this ? OnReplied(true) : endpoint_.loop.Post(*Expect(reply_ready_));
  }

  void Pump() {
    if (running_) PassRequests();
    if (running_ && service_ != nullptr) PassResponses();
    if (replied_ && !finishing_ && !responses_.writing) Finish();
    if (finishing_ && events_due_ == 0) delete this;
  }

  bool IsSettled(Relay& relay, Event& lingered) {
    if (relay.is_settled()) return true;
    if (relay.BeginLinger()) endpoint_.loop.Defer(*Expect(lingered));
    return false;
  }

  void PassRequests() {
    if (requests_closed_) return;
    if (requests_.wants_read()) caller_stream_.Read(requests_.BeginRead(), Expect(request_read_));
    const bool has_news = requests_.has_message() || requests_.ended();
    if (requests_.writing || (service_ != nullptr && !has_news) ||
        !IsSettled(requests_, requests_lingered_)) {
      return;
    }

    requests_.writing = true;
    requests_closed_ = requests_.ended();
    if (service_ == nullptr) {
      Open(/*corked=*/has_news);
      if (!has_news) return;
    }
    if (!requests_.has_message()) return service_->WritesDone(Expect(request_written_));
    grpc::WriteOptions options;
    if (requests_closed_) options.set_last_message();
    service_->Write(requests_.Take(), options, Expect(request_written_));
  }

  // Corked metadata leaves with the next write.
  void Open(bool corked) {
    ForwardMetadata(context_.client_metadata(),
                    [this](auto& name, auto& value) { service_context_.AddMetadata(name, value); });
    service_context_.set_deadline(context_.raw_deadline());
    service_context_.set_initial_metadata_corked(corked);
    service_ = static_cast<GrpcUpstream&>(*route()->handler)
                   .stub()
                   .PrepareCall(&service_context_, job.category, endpoint_.loop.queue());
    service_->StartCall(corked ? nullptr : Expect(request_written_));
  }

  void PassResponses() {
    if (!std::exchange(awaits_headers_, true)) service_->ReadInitialMetadata(Expect(headers_read_));
    while (stopping_ && responses_.has_message()) responses_.Take();
    if (responses_.wants_read()) service_->Read(responses_.BeginRead(), Expect(response_read_));
    if (!has_headers_) return;
    if (responses_.ended()) {
      // Not sooner, or gRPC would drop the messages that came before an error.
      if (!std::exchange(awaits_status_, true)) service_->Finish(&status_, Expect(status_read_));
      return;
    }
    const bool has_news = responses_.has_message() || !sent_headers_;
    if (stopping_ || responses_.writing || !has_news ||
        !IsSettled(responses_, responses_lingered_)) {
      return;
    }
    responses_.writing = sent_headers_ = true;
    if (!responses_.has_message()) {
      return caller_stream_.SendInitialMetadata(Expect(response_written_));
    }
    const grpc::ByteBuffer message = responses_.Take();
    BeginWait(endpoint_.slow_readers, message.Length());
    caller_stream_.Write(message, Expect(response_written_));
  }

  void Release(absl::Status status) {
    running_ = false;
    on_stop_.reset();
    entering_pool = this;
    std::move(*lease_).Release(std::move(status));  // NOLINT(bugprone-unchecked-optional-access)
    entering_pool = nullptr;
  }

  void Finish() {
    finishing_ = true;
    const bool service_answered = awaits_status_ && !stopping_ && outcome() <= Outcome::kFailed;
    if (!service_answered) {
      return caller_stream_.Finish(ToGrpcStatus(*job.error, context_), Expect(response_written_));
    }
    ForwardMetadata(service_context_.GetServerTrailingMetadata(),
                    [this](auto& name, auto& value) { context_.AddTrailingMetadata(name, value); });
    if (!responses_.has_message()) return caller_stream_.Finish(status_, Expect(response_written_));
    const grpc::ByteBuffer message = responses_.Take();
    if (message.Length() >= kSmallestWatchedReply) {
      BeginWait(endpoint_.slow_readers, message.Length());
    }
    caller_stream_.WriteAndFinish(message, {}, status_, Expect(response_written_));
  }

  void OnStarted(bool /*ok*/) {
    running_ = true;
    on_stop_.emplace(lease_->stop_token(),
                     RingStop{*this});  // NOLINT(bugprone-unchecked-optional-access)
  }
  void OnReplied(bool /*ok*/) { replied_ = true; }
  void OnDone(bool /*ok*/) {
    if (context_.IsCancelled() && !replied_) Cancel(deadline_.CancelOutcome());
  }
  void OnStopped(bool /*ok*/) {
    if (!running_) return;
    stopping_ = requests_closed_ = true;
    service_ != nullptr ? service_context_.TryCancel() : Release(absl::CancelledError());
  }

  void OnRequestRead(bool ok) {
    requests_.EndRead(ok);
    if (!running_) return;
    // A stream that was cut off must not reach the service as one that ended well.
    if (!ok && grpc_call_failed_before_recv_message(context_.c_call()) != 0) {
      requests_closed_ = true;
      Cancel(deadline_.CancelOutcome());
    }
    if (ok && service_ != nullptr) CheckRightsAgain();
  }
  void CheckRightsAgain() {
    const absl::Status admitted = AdmitAgain();
    if (admitted.ok()) return;
    job.error = std::make_unique<Error>(Error::From(admitted));
    OnStopped(true);
  }
  void OnRequestWritten(bool ok) {
    requests_.writing = false;
    if (!ok) requests_closed_ = true;  // The status will say why.
  }
  void OnHeadersRead(bool /*ok*/) {
    has_headers_ = true;
    // A status that came alone must leave alone, or the caller's channel would not retry it.
    sent_headers_ = grpc::ClientUnaryReactor().InternalTrailersOnly(service_context_.c_call());
    responses_.Stir();
    ForwardMetadata(service_context_.GetServerInitialMetadata(),
                    [this](auto& name, auto& value) { context_.AddInitialMetadata(name, value); });
  }
  void OnResponseRead(bool ok) {
    responses_.EndRead(ok);
    if (ok && sent_headers_) CheckRightsAgain();
  }
  void OnResponseWritten(bool ok) {
    responses_.writing = false;
    EndWait();
    if (!ok && running_) {
      Cancel(deadline_.CancelOutcome());
      OnStopped(true);
    }
  }
  void OnStatusRead(bool /*ok*/) {
    if (!status_.ok() && job.error == nullptr) {
      job.Fail(absl::StrCat(
          "the service's status is ",
          absl::StatusCodeToString(static_cast<absl::StatusCode>(status_.error_code()))));
    }
    Release(job.error == nullptr ? absl::OkStatus() : absl::UnknownError(""));
  }
  void OnRequestsLingered(bool /*ok*/) { requests_.EndLinger(); }
  void OnResponsesLingered(bool /*ok*/) { responses_.EndLinger(); }

  grpc::GenericServerAsyncReaderWriter caller_stream_{&context_};
  grpc::ClientContext service_context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> service_;
  grpc::Status status_;
  Relay requests_;
  Relay responses_;
  Allowance::Share share_;
  std::optional<Lease> lease_;
  std::optional<std::stop_callback<RingStop>> on_stop_;

  // The call's stages, in their order.
  bool running_ = false;
  bool stopping_ = false;
  bool replied_ = false;
  bool finishing_ = false;
  // What has passed each way.
  bool requests_closed_ = false;
  bool awaits_headers_ = false;
  bool has_headers_ = false;
  bool sent_headers_ = false;
  bool awaits_status_ = false;

  std::atomic<int> events_due_ = 0;
  MemberEvent<Self, &Self::OnArrived> arrived_{*this};
  Step<&Self::OnDone> done_{*this};
  Step<&Self::OnStarted> started_{*this};
  Step<&Self::OnStopped> stopped_{*this};
  Step<&Self::OnReplied> reply_ready_{*this};
  Step<&Self::OnRequestRead> request_read_{*this};
  Step<&Self::OnRequestWritten> request_written_{*this};
  Step<&Self::OnRequestsLingered> requests_lingered_{*this};
  Step<&Self::OnHeadersRead> headers_read_{*this};
  Step<&Self::OnResponseRead> response_read_{*this};
  Step<&Self::OnResponseWritten> response_written_{*this};
  Step<&Self::OnResponsesLingered> responses_lingered_{*this};
  Step<&Self::OnStatusRead> status_read_{*this};
};

}  // namespace

void AwaitForwardedCall(const Forwarding& endpoint) { new ForwardedCall(endpoint); }

}  // namespace sluice
