#include "server/process/watchdog.h"

#include <sys/mman.h>
#include <sys/prctl.h>

#include <array>
#include <csignal>

#include "absl/strings/match.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/process/group_table.h"

namespace sluice {
namespace {

// The watchdog's descriptors.
constexpr int kLifeline = 0;
constexpr int kMemory = 1;

GroupTable* MapTable(int memory) {
  void* table = mmap(nullptr, sizeof(GroupTable), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
  return table == MAP_FAILED ? nullptr : static_cast<GroupTable*>(table);
}

}  // namespace

int Watchdog::Main() {
  prctl(PR_SET_NAME, kProcessName);
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  const GroupTable* groups = MapTable(kMemory);
  if (groups == nullptr) return 1;
  for (char unused = 0; read(kLifeline, &unused, 1) > 0;) continue;
  groups->ForEach([](pid_t group) { kill(-group, SIGKILL); });
  return 0;
}

Watchdog::~Watchdog() {
  if (groups_ != nullptr) munmap(groups_, sizeof(GroupTable));
}

absl::StatusOr<Child> Watchdog::Spawn(const Launch& launch, std::span<const int> descriptors) {
  SLUICE_ASSIGN_OR_RETURN(groups, EnsureRunning());
  return Child::Spawn(launch, descriptors, groups);
}

absl::StatusOr<GroupTable*> Watchdog::EnsureRunning() {
  MutexLock lock(mutex_);
  if (process_ && !process_->HasExited()) return groups_;

  if (groups_ == nullptr) {
    memory_ = Descriptor(memfd_create("job-groups", MFD_CLOEXEC));
    if (memory_.is_open() && ftruncate(memory_.get(), sizeof(GroupTable)) == 0) {
      groups_ = MapTable(memory_.get());
    }
    if (groups_ == nullptr) {
      return absl::UnknownError("cannot share memory with the watchdog: " + ErrnoText(errno));
    }
  }
  SLUICE_ASSIGN_OR_RETURN(lifeline, Pipe::Open());
  const std::array<const char*, 2> arguments = {kProcessName, nullptr};
  // It gets only what it needs to load, because it could be read before it has hidden itself.
  std::vector<const char*> environment;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (absl::StartsWith(*variable, "LD_LIBRARY_PATH=")) environment.push_back(*variable);
  }
  environment.push_back(nullptr);
  const Launch self{.program = "/proc/self/exe",
                    .arguments = arguments.data(),
                    .environment = environment.data()};
  SLUICE_ASSIGN_OR_RETURN(
      process, Child::Spawn(self, std::array{lifeline.read.get(), memory_.get(), STDERR_FILENO},
                            /*groups=*/nullptr));
  process_.emplace(std::move(process));
  lifeline_ = std::move(lifeline.write);
  return groups_;
}

}  // namespace sluice
