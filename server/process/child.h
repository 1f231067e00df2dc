#pragma once

#include <sys/types.h>

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "pools/clock.h"
#include "server/base/descriptor.h"

namespace sluice {

class GroupTable;

struct Launch {
  const char* program = nullptr;
  // Each ends with a null pointer.
  const char* const* arguments = nullptr;
  const char* const* environment = nullptr;
  const char* directory = nullptr;
  // Added to the nice value of the calling thread.
  int nice = 0;
};

// For a Launch. It points into `strings`.
std::vector<const char*> NullTerminated(const std::vector<std::string>& strings);

struct Exit {
  // Such as "exited with status 2" or "was killed by signal 11 (Segmentation fault)".
  std::string Describe() const;

  int code = 0;
  int signal = 0;
  Duration cpu_time{};
};

struct Pipe {
  static absl::StatusOr<Pipe> Open();

  Descriptor read;
  Descriptor write;
};

// A child process that leads a process group of its own. One thread uses it at a time.
class Child {
 public:
  // `descriptors` become the child's 0, 1, 2 and so on, and it inherits no other. Its signals and
  // its descriptor limit are as a shell would leave them. Its group is in `groups`, if given,
  // from before the program starts until Reap.
  static absl::StatusOr<Child> Spawn(const Launch& launch, std::span<const int> descriptors,
                                     GroupTable* groups);

  Child(Child&& other) noexcept;
  ~Child() {
    if (pid_ != 0) Reap();
  }

  pid_t pid() const { return pid_; }
  // Becomes readable when the child has exited.
  int exit_descriptor() const { return pidfd_.get(); }
  bool HasExited() const;
  void SignalGroup(int signal) const;
  // Kills whatever is left of the group, and waits for the child. Call it once at most.
  Exit Reap();

 private:
  Child(pid_t pid, GroupTable* groups) : pid_(pid), groups_(groups) {}

  pid_t pid_;
  GroupTable* groups_;
  Descriptor pidfd_;
};

// Raises this process's soft limit on descriptors to the hard one. Children get the old limit.
void RaiseDescriptorLimit();

}  // namespace sluice
