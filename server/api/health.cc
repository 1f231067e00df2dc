#include "server/api/health.h"

#include "grpc/health/v1/health.pb.h"
#include "server/base/text.h"
#include "server/handlers/upstream.h"

namespace sluice {
namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

constexpr Duration kLongestForwardedCheck = std::chrono::seconds(10);

// One question about the health of the server, or of a service that it forwards.
class Question : protected Upstream::Listener {
 protected:
  Question(const Health& health, const Dispatcher& dispatcher)
      : health_(health), dispatcher_(dispatcher) {}
  ~Question() = default;

  // Call it once `request_` is read.
  void FindService() {
    const std::string& service = request_.service();
    own_ =
        service.empty() || service == "sluice.v1.JobService" || service == "sluice.v1.AdminService";
    if (!own_) route_ = dispatcher_.routes()->MatchService(service);
  }
  bool is_forwarded() const { return route_ != nullptr; }
  bool serving() const { return health_.state == Health::State::kServing; }
  bool awaits_service() const { return cancel_ != nullptr; }

  void AskService(const char* method, Duration timeout) {
    cancel_ = static_cast<Upstream&>(*route_->handler)
                  .Ask(absl::StrCat("/grpc.health.v1.Health/", method),
                       request_.SerializeAsString(), timeout, *this);
  }
  void StopAsking() const {
    if (awaits_service()) cancel_();
  }

  // UNKNOWN until a forwarded service has answered.
  HealthCheckResponse Answer() const {
    HealthCheckResponse response = from_service_;
    if (!own_ && !is_forwarded()) {
      response.set_status(HealthCheckResponse::SERVICE_UNKNOWN);
    } else if (!serving()) {
      response.set_status(HealthCheckResponse::NOT_SERVING);
    } else if (own_) {
      response.set_status(HealthCheckResponse::SERVING);
    }
    return response;
  }

  void OnReply(absl::string_view message) override {
    if (!from_service_.ParseFromString(std::string(message))) from_service_.Clear();
  }
  void OnEnd(absl::Status /*status*/) override { cancel_ = nullptr; }

  HealthCheckRequest request_;

 private:
  const Health& health_;
  const Dispatcher& dispatcher_;
  bool own_ = false;
  std::shared_ptr<const Route> route_;
  Upstream::Canceller cancel_;
  HealthCheckResponse from_service_;
};

class HealthCheck final : public UnaryExchange, private Question {
 public:
  HealthCheck(Health& health, const Dispatcher& dispatcher)
      : Question(health, dispatcher), checks_(health.forwarded_checks) {}

  Message& request() override { return request_; }
  void Cancel(Outcome /*outcome*/) override { StopAsking(); }

  void Start(UnaryCall& call) override {
    call_ = &call;
    FindService();
    if (is_forwarded() && serving()) {
      share_ = checks_.Take(1);
      if (share_) return AskService("Check", kLongestForwardedCheck);
      OnEnd(absl::ResourceExhaustedError("too many health checks await their services"));
    } else if (Answer().status() == HealthCheckResponse::SERVICE_UNKNOWN) {
      OnEnd(absl::NotFoundError("unknown service " + Quote(request_.service())));
    } else {
      OnEnd(absl::OkStatus());
    }
  }

 private:
  void OnEnd(absl::Status status) override {
    Question::OnEnd(status);
    status.ok() ? call_->Succeed(Answer()) : call_->Fail(Error::From(status));
  }

  Allowance& checks_;
  Allowance::Share share_;
  UnaryCall* call_ = nullptr;
};

class HealthWatch final : public StreamExchange, private Question {
 public:
  HealthWatch(const Health& health, const Dispatcher& dispatcher, StreamCall& call)
      : Question(health, dispatcher), call_(call) {}

  bool WantsInput() override { return !asked_ && !closed_; }
  void Receive(absl::string_view message) override {
    if (closed_) return;
    asked_ = request_.ParseFromArray(message.data(), static_cast<int>(message.size()));
    if (!asked_) return EndOfInput();
    FindService();
    if (is_forwarded()) AskService("Watch", kForever);
  }
  void EndOfInput() override {
    Close(Error::From(absl::InvalidArgumentError("expected one HealthCheckRequest")));
  }

  std::optional<std::string> TakeOutput() override {
    if (!asked_ || Answer().status() == last_sent_.status()) return std::nullopt;
    return (last_sent_ = Answer()).SerializeAsString();
  }

  void Close(Error error) override {
    if (!std::exchange(closed_, true)) error_ = std::move(error);
    StopAsking();
  }
  void Cancel(Outcome /*outcome*/) override { Close(Error::From(absl::CancelledError())); }
  bool Finished() override { return closed_ && !awaits_service(); }

 private:
  void OnReply(absl::string_view message) override {
    Question::OnReply(message);
    Wake();
  }
  void OnEnd(absl::Status status) override {
    Question::OnEnd(status);
    if (!std::exchange(closed_, true) && !status.ok()) error_ = Error::From(status);
    Wake();
  }
  void Wake() {
    call_.PromiseWake();
    call_.Wake();
  }

  StreamCall& call_;
  bool asked_ = false;
  bool closed_ = false;
  HealthCheckResponse last_sent_;
};

}  // namespace

std::unique_ptr<UnaryExchange> OpenHealthCheck(Health& health, const Dispatcher& dispatcher) {
  return std::make_unique<HealthCheck>(health, dispatcher);
}

std::unique_ptr<StreamExchange> OpenHealthWatch(const Health& health, const Dispatcher& dispatcher,
                                                StreamCall& call) {
  return std::make_unique<HealthWatch>(health, dispatcher, call);
}

}  // namespace sluice
