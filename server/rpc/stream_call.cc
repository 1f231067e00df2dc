#include <grpcpp/support/async_stream.h>

#include <atomic>

#include "server/rpc/server_call.h"
#include "server/rpc/status.h"

namespace sluice {
namespace {

grpc::ByteBuffer Adopt(std::string bytes) {
  auto* owned = new std::string(std::move(bytes));
  grpc::Slice slice(
      owned->data(), owned->size(), [](void* text) { delete static_cast<std::string*>(text); },
      owned);
  return {&slice, 1};
}

// Keeps one read and one write outstanding at most. What the exchange produces during a write is
// gathered into the next, so messages grow with the load and no timer is needed to batch them.
class GrpcStreamCall final : public GrpcCall<StreamCall>, public OpenStream {
 public:
  explicit GrpcStreamCall(const Endpoint& endpoint) : GrpcCall(endpoint) {
    context_.AsyncNotifyWhenDone(done_.tag());
    endpoint.service.RequestAsyncBidiStreaming(endpoint.index, &context_, &stream_,
                                               endpoint.loop.queue(), endpoint.loop.queue(),
                                               arrived_.tag());
  }
  ~GrpcStreamCall() { endpoint_.loop.RemoveStream(*this); }

  void PromiseWake() override { ++events_due_; }
  void Wake() override { endpoint_.loop.Post(woken_); }
  void Close(const Error& error) override { exchange_->Close(error); }

  void Pump() override {
    if (!finishing_) {
      WriteNext();
      exchange_->Advance();
      if (!writing_ && exchange_->Finished()) {
        Finish(exchange_->error());
      } else if (!reading_ && exchange_->WantsInput()) {
        reading_ = true;
        stream_.Read(&input_, Expect(read_));
      }
    }
    if (finishing_ && events_due_ == 0) delete this;
  }

 private:
  size_t held_bytes() override { return GrpcCall::held_bytes() + exchange_->untaken_bytes(); }

  void* Expect(auto& event) {
    ++events_due_;
    return event.tag();
  }

  void WriteNext() {
    while (!writing_) {
      std::optional<std::string> output = exchange_->TakeOutput();
      if (!output) return;
      if (caller_gone_) continue;
      writing_ = true;
      BeginWait(endpoint_.slow_readers, output->size());
      stream_.Write(Adopt(*std::move(output)), Expect(written_));
    }
  }

  void Finish(const std::optional<Error>& error) {
    finishing_ = true;
    stream_.Finish(error ? ToGrpcStatus(*error, context_) : grpc::Status::OK, Expect(woken_));
  }

  void OnArrived(bool ok) {
    if (!ok) return delete this;  // The server has shut down, and `done_` will never fire.
    AwaitStreamCall(endpoint_);
    if (const absl::Status admitted = Admit(); !admitted.ok()) {
      return Finish(Error::From(admitted));
    }
    share_ = endpoint_.streams.Take(1);
    if (!share_) return Finish(TooMany("streams open", endpoint_.streams));
    exchange_ = endpoint_.method.open_stream(*this);
    endpoint_.loop.AddStream(*this);
    Pump();
  }

  void OnRead(bool ok) {
    reading_ = false;
    grpc::Slice message;
    if (ok && (input_.TrySingleSlice(&message).ok() || input_.DumpToSingleSlice(&message).ok())) {
      input_.Clear();
      if (const absl::Status admitted = AdmitAgain(); !admitted.ok()) Close(Error::From(admitted));
      exchange_->Receive({reinterpret_cast<const char*>(message.begin()), message.size()});
    } else {
      exchange_->EndOfInput();
    }
    OnEvent(ok);
  }

  void OnWritten(bool ok) {
    writing_ = false;
    EndWait();
    if (!ok) OnCallerGone();
    OnEvent(ok);
  }

  void OnDone(bool ok) {
    if (context_.IsCancelled() && !finishing_) OnCallerGone();
    OnEvent(ok);
  }

  void OnCallerGone() {
    if (!std::exchange(caller_gone_, true)) exchange_->Cancel(deadline_.CancelOutcome());
  }

  void OnEvent(bool /*ok*/) {
    --events_due_;
    Pump();
  }

  grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer> stream_{&context_};
  grpc::ByteBuffer input_;
  std::unique_ptr<StreamExchange> exchange_;
  Allowance::Share share_;
  bool reading_ = false;
  bool writing_ = false;
  bool finishing_ = false;
  bool caller_gone_ = false;

  MemberEvent<GrpcStreamCall, &GrpcStreamCall::OnArrived> arrived_{*this};
  MemberEvent<GrpcStreamCall, &GrpcStreamCall::OnRead> read_{*this};
  MemberEvent<GrpcStreamCall, &GrpcStreamCall::OnWritten> written_{*this};
  MemberEvent<GrpcStreamCall, &GrpcStreamCall::OnDone> done_{*this};
  MemberEvent<GrpcStreamCall, &GrpcStreamCall::OnEvent> woken_{*this};
  std::atomic<int> events_due_ = 1;  // At first, `done_`.
};

}  // namespace

void AwaitStreamCall(const Endpoint& endpoint) { new GrpcStreamCall(endpoint); }

}  // namespace sluice
