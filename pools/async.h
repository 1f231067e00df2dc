#pragma once

#include <future>
#include <type_traits>
#include <utility>

#include "absl/status/statusor.h"
#include "pools/pool.h"

namespace sluice {

// What Async gives for a function that returns T: absl::Status for void, absl::StatusOr<T> for a
// plain value, and either of those as it is.
template <typename T>
struct AsyncResult {
  using Type = absl::StatusOr<T>;
};
template <typename T>
struct AsyncResult<absl::StatusOr<T>> : AsyncResult<T> {};
template <>
struct AsyncResult<absl::Status> {
  using Type = absl::Status;
};
template <>
struct AsyncResult<void> : AsyncResult<absl::Status> {};

// Runs `function(stop_token)` or `function()` on `pool`. The future holds what it returns, or why
// it was refused, was stopped or threw. It is ready only once the task's slot is free and
// `function` is destroyed. Dropping the future neither blocks nor cancels.
template <typename Function>
auto Async(Pool& pool, Function function, TaskTerms terms = {}) {
  auto invoke = [function = std::move(function)](const std::stop_token& stop) mutable {
    if constexpr (std::is_invocable_v<Function&, const std::stop_token&>) {
      return function(stop);
    } else {
      return function();
    }
  };
  using Invoke = decltype(invoke);
  using Returned = std::invoke_result_t<Invoke&, const std::stop_token&>;
  using Result = typename AsyncResult<Returned>::Type;

  class Call final : public Task {
   public:
    explicit Call(Invoke invoke) : invoke_(std::move(invoke)) {}

    absl::Status Run(Slot& slot) override {
      if constexpr (std::is_void_v<Returned>) {
        invoke_(slot.stop_token());
      } else {
        result_ = invoke_(slot.stop_token());
      }
      if constexpr (std::is_same_v<Result, absl::Status>) {
        return result_;
      } else {
        return result_.status();
      }
    }
    void OnFailure(const absl::Status& status) noexcept override { result_ = status; }
    void OnAfter() noexcept override {
      std::promise<Result> kept = std::move(promise);
      Result result = std::move(result_);
      delete this;
      kept.set_value(std::move(result));
    }

    std::promise<Result> promise;

   private:
    Invoke invoke_;
    Result result_;
  };
  auto* call = new Call(std::move(invoke));
  std::future<Result> future = call->promise.get_future();
  call->terms = terms;
  call->terms.bytes += sizeof(Call);
  pool.Submit(*call);
  return future;
}

}  // namespace sluice
