#pragma once

#include <memory>

#include "pools/pool.h"
#include "server/api/api.h"

namespace sluice {

template <typename Request, typename Response>
using MethodFunction = absl::StatusOr<Response> (*)(const Backend&, const Asker&, const Request&);

// An exchange that a plain function answers: on `pool`, or at once if that is null.
template <typename Request, typename Response>
class Answering final : public UnaryExchange, private Task {
 public:
  Answering(const Backend& backend, MethodFunction<Request, Response> function, Pool* pool)
      : backend_(backend), function_(function), pool_(pool) {}

  Message& request() override { return request_; }

  void Start(UnaryCall& call) override {
    call_ = &call;
    if (pool_ != nullptr) return pool_->Submit(*this);
    response_ = function_(backend_, {call.caller()}, request_);
    OnAfter();
  }

  void Cancel(Outcome outcome) override {
    if (pool_ != nullptr && call_ != nullptr) pool_->Cancel(*this, outcome);
  }

 private:
  absl::Status Run(Slot& slot) override {
    response_ = function_(backend_, {call_->caller(), slot.stop_token()}, request_);
    return absl::OkStatus();
  }
  void OnFailure(const absl::Status& status) noexcept override {
    if (!response_.ok()) response_ = status;
  }
  void OnAfter() noexcept override {
    response_.ok() ? call_->Succeed(*response_) : call_->Fail(Error::From(response_.status()));
  }

  const Backend& backend_;
  const MethodFunction<Request, Response> function_;
  Pool* const pool_;
  UnaryCall* call_ = nullptr;
  Request request_;
  absl::StatusOr<Response> response_;
};

// For Method::open_unary. A function that may block or take long needs a pool.
template <typename Request, typename Response>
auto Answer(const Backend& backend, MethodFunction<Request, Response> function,
            Pool* pool = nullptr) {
  return [&backend, function, pool] {
    return std::make_unique<Answering<Request, Response>>(backend, function, pool);
  };
}

}  // namespace sluice
