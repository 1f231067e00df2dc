#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/async_stream.h>

#include "absl/strings/str_cat.h"
#include "server/api/envelope.h"
#include "server/base/status_macros.h"
#include "server/rpc/server_call.h"
#include "server/rpc/status.h"

namespace sluice {
namespace {

constexpr size_t kCallBytes = size_t{16} << 10;

class GrpcUnaryCall final : public GrpcCall<UnaryCall> {
 public:
  explicit GrpcUnaryCall(const Endpoint& endpoint) : GrpcCall(endpoint) {
    context_.AsyncNotifyWhenDone(done_.tag());
    endpoint.service.RequestAsyncBidiStreaming(endpoint.index, &context_, &stream_,
                                               endpoint.loop.queue(), endpoint.loop.queue(),
                                               arrived_.tag());
  }

  // The thread that ran the job sends its reply. Handing it back to the loop costs a third of the
  // rate, because the loop is then the one thread that does all the writing.
  void Succeed(const Message& response) override {
    grpc::Slice slice(response.ByteSizeLong());
    std::ignore = response.SerializeWithCachedSizesToArray(const_cast<uint8_t*>(slice.begin()));
    if (slice.size() >= kSmallestWatchedReply) BeginWait(endpoint_.slow_readers, slice.size());
    stream_.WriteAndFinish(grpc::ByteBuffer(&slice, 1), {}, grpc::Status::OK, finished_.tag());
  }

  // An error goes out with no initial metadata before it, or stock clients would not retry it.
  void Fail(const Error& error) override {
    stream_.Finish(ToGrpcStatus(error, context_), finished_.tag());
  }

 private:
  void OnArrived(bool ok) {
    if (!ok) return delete this;  // The server has shut down, and `done_` will never fire.
    AwaitUnaryCall(endpoint_);
    if (const absl::Status admitted = Admit(); !admitted.ok()) return Fail(Error::From(admitted));
    BeginWait(endpoint_.slow_senders, kCallBytes);
    stream_.Read(&bytes_, read_.tag());
  }

  void OnRead(bool ok) {
    EndWait();
    // With one event left the caller has gone, and nothing would cancel its job.
    const absl::Status status = ok && events_left_ > 1
                                    ? ReadRequest()
                                    : absl::InvalidArgumentError("the call ended with no request");
    status.ok() ? exchange_->Start(*this) : Fail(Error::From(status));
  }

  absl::Status ReadRequest() {
    if (bytes_.Length() > EnvelopeLimit(endpoint_.method)) {
      grpc::ProtoBufferReader reader(&bytes_);
      google::protobuf::io::CodedInputStream fields(&reader);
      SLUICE_RETURN_IF_ERROR(CheckEnvelope(fields, endpoint_.method));
    }
    exchange_ = endpoint_.method.open_unary();
    Message& request = exchange_->request();
    if (grpc::SerializationTraits<Message>::Deserialize(&bytes_, &request).ok()) {
      return absl::OkStatus();
    }
    return absl::InvalidArgumentError(absl::StrCat(
        "the request is not a valid ", request.GetTypeName(), "; its text must be UTF-8"));
  }

  void OnDone(bool ok) {
    if (context_.IsCancelled() && exchange_ != nullptr) {
      exchange_->Cancel(deadline_.CancelOutcome());
    }
    OnFinished(ok);
  }

  void OnFinished(bool /*ok*/) {
    if (--events_left_ > 0) return;
    EndWait();
    delete this;
  }

  grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer> stream_{&context_};
  grpc::ByteBuffer bytes_;
  std::unique_ptr<UnaryExchange> exchange_;

  MemberEvent<GrpcUnaryCall, &GrpcUnaryCall::OnArrived> arrived_{*this};
  MemberEvent<GrpcUnaryCall, &GrpcUnaryCall::OnRead> read_{*this};
  MemberEvent<GrpcUnaryCall, &GrpcUnaryCall::OnDone> done_{*this};
  MemberEvent<GrpcUnaryCall, &GrpcUnaryCall::OnFinished> finished_{*this};
  int events_left_ = 2;  // `done_` and `finished_`, in either order.
};

}  // namespace

void AwaitUnaryCall(const Endpoint& endpoint) { new GrpcUnaryCall(endpoint); }

}  // namespace sluice
