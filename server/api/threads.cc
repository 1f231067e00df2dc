#include "server/api/threads.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>

#include "server/api/page_size.h"
#include "server/api/tasks.h"
#include "server/base/sleep.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/base/units.h"

namespace sluice {
namespace {

constexpr Duration kUsualInterval = std::chrono::milliseconds(500);
constexpr Duration kLongestInterval = std::chrono::seconds(10);
constexpr int kUsualLimit = 20;
constexpr char kThreadsDirectory[] = "/proc/self/task/";

// The CPU time of each thread of this process, by its id.
std::map<int, Duration> ReadCpuTimes() {
  std::map<int, Duration> times;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(kThreadsDirectory, ignored)) {
    const int id = std::stoi(entry.path().filename());
    // Linux's encoding of a thread's CPU clock. glibc makes it only from a pthread_t.
    const auto clock = static_cast<clockid_t>(~static_cast<unsigned>(id) << 3 | 6);
    if (timespec time{}; clock_gettime(clock, &time) == 0) {
      times[id] = std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
    }
  }
  return times;
}

std::string SystemName(int id) {
  std::string name;
  std::getline(std::ifstream(absl::StrCat(kThreadsDirectory, id, "/comm")), name);
  return CleanText(name);
}

void NamePoolThreads(const Backend& backend, std::map<int, v1::Thread>& threads) {
  const std::string node = backend.control.live()->config->node_name;
  for (const auto& pool : backend.pools.pools()) {
    for (const ThreadSnapshot& snapshot : pool->Threads()) {
      v1::Thread& thread = threads[snapshot.system_id];
      thread.set_pool(pool->name());
      thread.set_name(
          absl::StrCat("sluice[", node, "][", pool->name(), "][T#", snapshot.number, "]"));
      if (snapshot.task) Describe(*pool, *snapshot.task, *thread.mutable_task());
    }
  }
}

}  // namespace

absl::StatusOr<v1::ListThreadsResponse> ListThreads(const Backend& backend, const Asker& asker,
                                                    const v1::ListThreadsRequest& request) {
  SLUICE_ASSIGN_OR_RETURN(limit, PageSize("limit", request.limit(), kUsualLimit));
  const Duration interval = request.has_interval() ? FromProto(request.interval()) : kUsualInterval;
  if (interval <= Duration::zero() || interval > kLongestInterval) {
    return absl::InvalidArgumentError("the interval must be more than 0, and at most " +
                                      FormatDuration(kLongestInterval));
  }
  const TimePoint start = Clock::Steady().Now();
  std::map<int, Duration> before = ReadCpuTimes();
  Sleep(interval, asker.stop);
  const std::map<int, Duration> after = ReadCpuTimes();
  const double elapsed = Seconds(Clock::Steady().Now() - start);

  std::map<int, v1::Thread> threads;
  for (const auto& [id, time] : after) {
    threads[id].set_cpu(Seconds(std::max(Duration::zero(), time - before[id])) / elapsed);
  }
  NamePoolThreads(backend, threads);
  std::vector<v1::Thread*> ranked;
  for (auto& [id, thread] : threads) {
    thread.set_id(id);
    ranked.push_back(&thread);
  }
  std::stable_sort(ranked.begin(), ranked.end(), [](const v1::Thread* a, const v1::Thread* b) {
    return std::pair(a->cpu(), a->has_task()) > std::pair(b->cpu(), b->has_task());
  });

  v1::ListThreadsResponse response;
  response.set_total_threads(static_cast<int>(ranked.size()));
  ranked.resize(std::min(limit, ranked.size()));
  for (v1::Thread* thread : ranked) {
    if (thread->pool().empty()) thread->set_name(SystemName(thread->id()));
    *response.add_threads() = std::move(*thread);
  }
  return response;
}

}  // namespace sluice
