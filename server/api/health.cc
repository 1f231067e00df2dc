#include "server/api/health.h"

#include "server/base/text.h"

namespace sluice {
namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

HealthCheckResponse::ServingStatus StatusOf(const Health& health, const std::string& service) {
  if (!service.empty() && service != "sluice.v1.JobService" &&
      service != "sluice.v1.AdminService") {
    return HealthCheckResponse::SERVICE_UNKNOWN;
  }
  return health.serving ? HealthCheckResponse::SERVING : HealthCheckResponse::NOT_SERVING;
}

class HealthWatch final : public StreamExchange {
 public:
  explicit HealthWatch(const Health& health) : health_(health) {}

  bool WantsInput() override { return !request_ && !error_; }
  void Receive(absl::string_view message) override {
    if (!request_.emplace().ParseFromArray(message.data(), static_cast<int>(message.size()))) {
      request_.reset();
      EndOfInput();
    }
  }
  void EndOfInput() override {
    Close(Error::From(absl::InvalidArgumentError("expected one HealthCheckRequest")));
  }

  std::optional<std::string> TakeOutput() override {
    if (!request_) return std::nullopt;
    const auto status = StatusOf(health_, request_->service());
    if (status == last_sent_.status()) return std::nullopt;
    last_sent_.set_status(status);
    return last_sent_.SerializeAsString();
  }

  void Close(Error error) override { error_ = std::move(error); }
  void Cancel(Outcome /*outcome*/) override { Close(Error::From(absl::CancelledError())); }
  bool Finished() override { return error_.has_value(); }

 private:
  const Health& health_;
  std::optional<HealthCheckRequest> request_;
  HealthCheckResponse last_sent_;
};

}  // namespace

absl::StatusOr<HealthCheckResponse> CheckHealth(const Health& health,
                                                const HealthCheckRequest& request) {
  HealthCheckResponse response;
  response.set_status(StatusOf(health, request.service()));
  if (response.status() != HealthCheckResponse::SERVICE_UNKNOWN) return response;
  return absl::NotFoundError("unknown service " + Quote(request.service()));
}

std::unique_ptr<StreamExchange> OpenHealthWatch(const Health& health) {
  return std::make_unique<HealthWatch>(health);
}

}  // namespace sluice
