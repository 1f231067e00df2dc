#include "pools/machine.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_split.h"

namespace sluice {
namespace {

namespace fs = std::filesystem;

// A group with no quota has "max" (version 2) or -1 (version 1).
std::optional<int> ReadQuota(const fs::path& group, bool version2) {
  int64_t quota = 0;
  int64_t period = 0;
  if (version2) {
    std::ifstream(group / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>((quota + period - 1) / period);
}

// The least that `read` finds in this process's group and those above it.
auto Tightest(const fs::path& root, const char* controller, auto read) {
  decltype(read(root, true)) tightest;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const bool version2 = fields[1].empty();
    if (!version2 && !absl::c_linear_search(absl::StrSplit(fields[1], ','), controller)) continue;
    const fs::path mount = root / "sys/fs/cgroup" / (version2 ? "" : controller);
    for (fs::path group = fs::path(fields[2]).relative_path();; group = group.parent_path()) {
      const auto limit = read(mount / group, version2);
      if (limit && (!tightest || *limit < *tightest)) tightest = limit;
      if (group.empty()) break;
    }
  }
  return tightest;
}

}  // namespace

int AvailableProcessors() {
  std::array<cpu_set_t, 8> mask{};  // Room for the 8,192 processors that Linux supports.
  sched_getaffinity(0, sizeof(mask), mask.data());
  const int allowed = std::max(1, CPU_COUNT_S(sizeof(mask), mask.data()));
  return std::min(allowed, CgroupProcessors().value_or(allowed));
}

std::optional<int> CgroupProcessors(const fs::path& root) {
  return Tightest(root, "cpu", &ReadQuota);
}

std::optional<int64_t> CgroupMemory(const fs::path& root) {
  return Tightest(root, "memory", [](const fs::path& group, bool version2) {
    int64_t bytes = 0;
    std::ifstream(group / (version2 ? "memory.max" : "memory.limit_in_bytes")) >> bytes;
    return bytes > 0 ? std::optional(bytes) : std::nullopt;
  });
}

int64_t AvailableMemory() {
  const int64_t machine = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  int64_t bytes = std::min(machine, CgroupMemory().value_or(machine));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    bytes = static_cast<int64_t>(std::min<rlim_t>(bytes, limit.rlim_cur));
  }
  return bytes;
}

}  // namespace sluice
