// The whole server and its command line, with two handlers of its own. Try `words serve`, and then
// `words run reverse stressed`.

#include <algorithm>

#include "server/server.h"

int main(int argc, char** argv) {
  sluice::Functions functions;
  functions.Add("reverse", [](sluice::Job& job) {
    if (job.payload.empty()) return job.Fail("the payload is empty", "", /*final=*/true);
    std::reverse(job.payload.begin(), job.payload.end());
    job.Succeed(std::move(job.payload));
  });
  functions.AddBatched("length", [](std::span<sluice::Job* const> jobs) {
    for (sluice::Job* job : jobs) {
      if (!job->stop_token().stop_requested()) job->Succeed(std::to_string(job->payload.size()));
    }
  });
  return sluice::Main(argc, argv, functions);
}
