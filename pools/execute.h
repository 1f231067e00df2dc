#pragma once

#include <utility>

#include "pools/pool.h"

namespace sluice {

// Runs `function()` on `pool`. If the pool refuses it or it throws, `on_failure(status)` is called,
// under the rules for a Task's callbacks.
template <typename Function, typename FailureHandler>
void Execute(Pool& pool, Function function, FailureHandler on_failure, TaskTerms terms = {}) {
  class Call final : public Task {
   public:
    Call(Function function, FailureHandler on_failure)
        : function_(std::move(function)), on_failure_(std::move(on_failure)) {}

    absl::Status Run(Slot& /*slot*/) override {
      function_();
      return absl::OkStatus();
    }
    void OnFailure(const absl::Status& status) noexcept override { on_failure_(status); }
    void OnAfter() noexcept override { delete this; }

   private:
    [[no_unique_address]] Function function_;
    [[no_unique_address]] FailureHandler on_failure_;
  };
  auto* call = new Call(std::move(function), std::move(on_failure));
  call->terms = terms;
  call->terms.bytes += sizeof(Call);
  pool.Submit(*call);
}

}  // namespace sluice
