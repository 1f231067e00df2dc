#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "pools/mutex.h"
#include "server/process/child.h"

namespace sluice {

// Makes sure that no job's process group outlives the server, even after SIGKILL.
//
// The watchdog is this program, run again under another name. It waits for the end of a pipe that
// only the server holds, and then kills every group in a table that they share. It starts with
// the first job's process, and again with the next if it has been killed.
class Watchdog {
 public:
  // What the watchdog process finds in argv[0]. `main` then calls Watchdog::Main.
  static constexpr char kProcessName[] = "job-watchdog";
  static int Main();

  Watchdog() = default;
  // Every child must have been reaped.
  ~Watchdog();

  // As Child::Spawn, for a watched child. Any thread may call it.
  absl::StatusOr<Child> Spawn(const Launch& launch, std::span<const int> descriptors);

 private:
  absl::StatusOr<GroupTable*> EnsureRunning() ABSL_LOCKS_EXCLUDED(mutex_);

  Mutex mutex_;
  Descriptor memory_ ABSL_GUARDED_BY(mutex_);
  GroupTable* groups_ ABSL_GUARDED_BY(mutex_) = nullptr;
  Descriptor lifeline_ ABSL_GUARDED_BY(mutex_);
  std::optional<Child> process_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sluice
