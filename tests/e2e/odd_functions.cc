// A server whose functions misbehave on request, for test_functions.py.

#include <stdexcept>

#include "pools/async.h"
#include "server/base/sleep.h"
#include "server/server.h"

namespace sluice {
namespace {

void Obey(Job& job, const std::string& result) {
  if (job.payload == "throw") throw std::runtime_error("out of cheese");
  if (job.payload == "forget") return;
  if (job.payload == "bad header") job.response_headers.emplace_back("a", "\xff");
  if (job.payload == "wait") {
    job.ReportProgress(0.25);
    Sleep(std::chrono::hours(1), job.stop_token());
  }
  job.Succeed(result);
}

void Nest(Pool& pool, Job& job) {
  const auto inner = [] {
    Context::Current()->SetResponseHeader("from", "inside");
    return std::string(Context::Current()->Header("who").value_or("nobody"));
  };
  job.Succeed(*Async(pool, inner).get());
}

}  // namespace
}  // namespace sluice

int main(int argc, char** argv) {
  sluice::Functions functions;
  functions.Add("one", [](sluice::Job& job) { sluice::Obey(job, "1"); });
  functions.AddBatched("many", [](std::span<sluice::Job* const> jobs) {
    for (sluice::Job* job : jobs) sluice::Obey(*job, std::to_string(jobs.size()));
  });
  functions.Add("nested", [](sluice::Job& job) {
    sluice::Timers timers;
    sluice::Nest(**sluice::Pool::Create("inner", sluice::PoolOptions::Fixed(1), timers), job);
  });
  return sluice::Main(argc, argv, functions);
}
