#include "server/rpc/server_call.h"

#include <grpcpp/impl/rpc_service_method.h>

namespace sluice {

// A unary method too is registered as a stream. Otherwise gRPC would keep a call to itself until
// its request had come, with no limit and before the gate had seen it.
int RawService::Add(const Method& method) {
  using Kind = grpc::internal::RpcMethod;
  auto* registered =
      new grpc::internal::RpcServiceMethod(method.path.c_str(), Kind::BIDI_STREAMING, nullptr);
  registered->SetServerApiType(grpc::internal::RpcServiceMethod::ApiType::RAW);
  AddMethod(registered);
  return count_++;
}

std::vector<std::string> CertificateNames(const grpc::ServerContext& context) {
  std::vector<std::string> names;
  if (const auto auth = context.auth_context()) {
    for (const grpc::string_ref& name : auth->GetPeerIdentity()) {
      names.emplace_back(name.data(), name.size());
    }
  }
  return names;
}

Deadline::Deadline(const grpc::ServerContext& context) {
  constexpr int64_t kLongestSeconds = int64_t{1} << 31;
  const gpr_timespec deadline = context.raw_deadline();
  if (deadline.tv_sec == gpr_inf_future(deadline.clock_type).tv_sec) return;
  const gpr_timespec left = gpr_time_sub(deadline, gpr_now(deadline.clock_type));
  if (left.tv_sec > kLongestSeconds) return;
  const Duration wait =
      std::chrono::seconds(std::max<int64_t>(left.tv_sec, -1)) + Duration(left.tv_nsec);
  time_ = Clock::Steady().Now() + wait;
  // A client cancels by its own timer, which is ahead of ours: its timeout reached us late, and
  // rounded up to three figures.
  slack_ = std::chrono::milliseconds(20) + wait / 100;
}

Outcome Deadline::CancelOutcome() const {
  return Clock::Steady().Now() + slack_ >= time_ ? Outcome::kTimedOut : Outcome::kCancelled;
}

}  // namespace sluice
