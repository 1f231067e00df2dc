#include "server/api/api.h"

#include "server/api/admin.h"
#include "server/api/run.h"
#include "server/api/run_stream.h"

namespace sluice {
namespace {

// An exchange that is answered at once by a plain function.
template <typename Request, typename Function>
class Immediate final : public UnaryExchange {
 public:
  explicit Immediate(Function function) : function_(function) {}

  Message& request() override { return request_; }
  void Start(UnaryCall& call) override {
    const auto response = function_(request_);
    response.ok() ? call.Succeed(*response) : call.Fail(Error::From(response.status()));
  }

 private:
  Function function_;
  Request request_;
};

template <typename Context, typename Request, typename Response>
auto Answer(const Context& context,
            absl::StatusOr<Response> (*function)(const Context&, const Request&)) {
  const auto bound = [&context, function](const Request& request) {
    return function(context, request);
  };
  return [bound] { return std::make_unique<Immediate<Request, decltype(bound)>>(bound); };
}

}  // namespace

Api MakeApi(const Backend& backend) {
  return {backend.gate,
          {
              {.path = "/sluice.v1.JobService/Run",
               .role = Role::kSubmit,
               .carries_jobs = true,
               .open_unary = [&] { return OpenRun(backend.dispatcher); }},
              {.path = "/sluice.v1.JobService/RunStream",
               .role = Role::kSubmit,
               .carries_jobs = true,
               .open_stream =
                   [&](StreamCall& call) { return OpenRunStream(backend.dispatcher, call); }},
              {.path = "/sluice.v1.AdminService/ListPools",
               .role = Role::kRead,
               .open_unary = Answer(backend, &ListPools)},
              {.path = "/sluice.v1.AdminService/UpdateCorePoolSize",
               .role = Role::kAdmin,
               .open_unary = Answer(backend, &UpdateCorePoolSize)},
              {.path = "/grpc.health.v1.Health/Check",
               .open_unary = Answer(backend.health, &CheckHealth)},
              {.path = "/grpc.health.v1.Health/Watch",
               .open_stream = [&](StreamCall&) { return OpenHealthWatch(backend.health); }},
          }};
}

}  // namespace sluice
