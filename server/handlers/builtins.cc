#include "server/handlers/builtins.h"

#include <ctime>

#include "server/base/sleep.h"
#include "server/base/units.h"
#include "server/job/token.h"

namespace sluice {
namespace {

using Function = void(Job&, const std::stop_token&);

template <Function* Handle>
class EachJob final : public SingleJobHandler {
  void RunOne(Job& job) override { Handle(job, job.stop_token()); }
};

void Echo(Job& job, const std::stop_token& /*stop*/) {
  job.response_headers = std::move(job.headers);
  job.Succeed(std::move(job.payload));
}

void Hash(Job& job, const std::stop_token& /*stop*/) { job.Succeed(Hex(Sha256(job.payload))); }

Duration ThreadCpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

// Counts CPU time, so that like real computing it takes longer on a busy machine.
void Spin(Duration time, const std::stop_token& stop) {
  const Duration end = ThreadCpuTime() + time;
  while (ThreadCpuTime() < end && !stop.stop_requested()) continue;
}

template <void (*Pass)(Duration, const std::stop_token&)>
void PassTime(Job& job, const std::stop_token& stop) {
  const absl::StatusOr<Duration> time = ParseDuration(job.payload);
  if (!time.ok()) return job.Fail("bad payload", time.status().message(), /*final=*/true);
  Pass(*time, stop);
  Echo(job, stop);
}

}  // namespace

std::unique_ptr<Handler> MakeBuiltin(Builtin builtin) {
  switch (builtin) {
    case Builtin::kSha256:
      return std::make_unique<EachJob<Hash>>();
    case Builtin::kSleep:
      return std::make_unique<EachJob<PassTime<Sleep>>>();
    case Builtin::kSpin:
      return std::make_unique<EachJob<PassTime<Spin>>>();
    case Builtin::kEcho:
      break;
  }
  return std::make_unique<EachJob<Echo>>();
}

}  // namespace sluice
