#include "server/api/run.h"

#include "server/api/job_fields.h"
#include "server/base/units.h"

namespace sluice {
namespace {

class RunExchange final : public UnaryExchange, private Ticket {
 public:
  explicit RunExchange(Dispatcher& dispatcher) : dispatcher_(dispatcher) {}

  Message& request() override { return request_; }

  void Start(UnaryCall& call) override {
    call_ = &call;
    TakeRequest(request_, CallTerms(call), static_cast<Ticket&>(*this));
    v1::RunRequest().Swap(&request_);  // Its memory is not counted against `queue_bytes`.
    dispatcher_.Dispatch(call, std::array<Ticket*, 1>{this});
  }

  void Cancel(Outcome outcome) override { Ticket::Cancel(outcome); }

 private:
  void Reply() noexcept override {
    if (job.error != nullptr) return call_->Fail(*job.error);
    v1::RunResponse response;
    GiveResult(job, response);
    response.set_id(job.id());
    response.set_pool(route()->pool.name());
    ToProto(queue_time(), response.mutable_queue_time());
    ToProto(run_time(), response.mutable_run_time());
    call_->Succeed(response);
  }

  Dispatcher& dispatcher_;
  v1::RunRequest request_;
  UnaryCall* call_ = nullptr;
};

}  // namespace

std::unique_ptr<UnaryExchange> OpenRun(Dispatcher& dispatcher) {
  return std::make_unique<RunExchange>(dispatcher);
}

}  // namespace sluice
