// pool_bench sluice|sluice-batch|tbb|asio prints that pool's tasks a second.

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <array>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <cstdlib>
#include <map>
#include <string>

#include "pools/execute.h"
#include "tests/bench/pool_load.h"

namespace sluice::bench {
namespace {

constexpr int kBatch = 256;

// The peers' queues have no bound, so ours gets none. A refusal would spoil the count.
void WithPool(auto submit) {
  PoolOptions options = PoolOptions::Fixed(kThreads);
  options.queue_size = kNoCountLimit;
  options.queue_bytes = int64_t{16} << 30;
  Timers timers;
  const std::unique_ptr<Pool> pool = *Pool::Create("bench", options, timers);
  submit(*pool);
  pool->Shutdown();
  pool->AwaitTermination();
  if (pool->Snapshot().totals.ended(Outcome::kSucceeded) != kTasks) std::abort();
}

void Singly() {
  WithPool([](Pool& pool) {
    for (int i = 0; i < kTasks; ++i) {
      Execute(
          pool, [] {}, [](const absl::Status&) {});
    }
  });
}

void InBatches() {
  class Empty final : public Task {
    absl::Status Run(Slot& /*slot*/) override { return absl::OkStatus(); }
    void OnAfter() noexcept override { delete this; }
  };
  WithPool([](Pool& pool) {
    std::array<Task*, kBatch> batch{};
    for (int i = 0; i < kTasks / kBatch; ++i) {
      for (Task*& task : batch) task = new Empty;
      pool.Submit(batch);
    }
  });
}

void Tbb() {
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, kThreads + 1);
  tbb::task_arena arena(kThreads, 0);
  tbb::task_group group;
  for (int i = 0; i < kTasks; ++i) arena.enqueue(group.defer([] {}));
  group.wait();
}

void Asio() {
  boost::asio::thread_pool pool(kThreads);
  for (int i = 0; i < kTasks; ++i) boost::asio::post(pool, [] {});
  pool.join();
}

}  // namespace
}  // namespace sluice::bench

int main(int argc, char** argv) {
  using namespace sluice::bench;
  const std::map<std::string, void (*)()> pools = {
      {"sluice", Singly}, {"sluice-batch", InBatches}, {"tbb", Tbb}, {"asio", Asio}};
  const auto pool = pools.find(argc == 2 ? argv[1] : "");
  if (pool == pools.end()) return 2;
  PrintRate(pool->second);
}
