#include "server/process/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <optional>

#include "absl/strings/str_cat.h"
#include "server/base/text.h"
#include "server/process/group_table.h"

namespace sluice {
namespace {

std::optional<rlimit> inherited_descriptor_limit;

Duration ToDuration(timeval time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
}

// Runs between vfork and exec, in the parent's memory, so it makes only system calls. It returns
// only if it fails.
void BecomeChild(const Launch& launch, std::span<const int> descriptors, GroupTable* groups) {
  setpgid(0, 0);
  if (groups != nullptr) groups->Add(getpid());
  for (int target = 0; const int source : descriptors) {
    if ((source == target ? fcntl(source, F_SETFD, 0) : dup2(source, target)) < 0) return;
    ++target;
  }
  closefrom(static_cast<int>(descriptors.size()));
  if (inherited_descriptor_limit) setrlimit(RLIMIT_NOFILE, &*inherited_descriptor_limit);
  if (launch.nice != 0) setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + launch.nice);
  if (launch.directory != nullptr && chdir(launch.directory) != 0) return;

  // The bare system call, because a sanitizer's sigaction would edit the parent's handlers.
  const std::array<uint64_t, 4> default_action{};
  for (int signal = 1; signal < SIGRTMIN; ++signal) {
    syscall(SYS_rt_sigaction, signal, default_action.data(), nullptr, sizeof(uint64_t));
  }
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  execve(launch.program, const_cast<char* const*>(launch.arguments),
         const_cast<char* const*>(launch.environment));
}

// posix_spawn will not do. The child must enter its group in the table before it lets go of the
// watchdog's pipe, or a SIGKILL of the server at that moment would leave the group running.
[[gnu::noinline]] pid_t ForkAndExec(const Launch& launch, std::span<const int> descriptors,
                                    GroupTable* groups, volatile int& error) {
  // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  const pid_t pid = vfork();
  if (pid == 0) {
    BecomeChild(launch, descriptors, groups);
    error = errno;
    _exit(127);
  }
  // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  if (pid < 0) error = errno;
  return pid;
}

absl::Status CannotStart(const Launch& launch, int error) {
  std::string cause = ErrnoText(error);
  if (error == ENOEXEC) cause += "; a script must start with a #! line";
  if (error == ENOENT && access(launch.program, F_OK) == 0) {
    cause = "its interpreter or working directory is missing; check the #! line and its ending";
  }
  return absl::UnknownError(absl::StrCat("cannot start ", Quote(launch.program), ": ", cause));
}

}  // namespace

std::vector<const char*> NullTerminated(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(text.c_str());
  pointers.push_back(nullptr);
  return pointers;
}

std::string Exit::Describe() const {
  if (signal == 0) return absl::StrCat("exited with status ", code);
  const char* name = sigdescr_np(signal);
  return absl::StrCat("was killed by signal ", signal, " (", name != nullptr ? name : "unnamed",
                      ")");
}

absl::StatusOr<Pipe> Pipe::Open() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    return absl::UnknownError("cannot open a pipe: " + ErrnoText(errno));
  }
  return Pipe{Descriptor(ends[0]), Descriptor(ends[1])};
}

absl::StatusOr<Child> Child::Spawn(const Launch& launch, std::span<const int> descriptors,
                                   GroupTable* groups) {
  // No handler of ours may run in the child while it shares our memory.
  sigset_t all;
  sigset_t usual;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &usual);
  volatile int error = 0;
  const pid_t pid = ForkAndExec(launch, descriptors, groups, error);
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
  if (pid < 0) return CannotStart(launch, error);

  Child child(pid, groups);
  if (error != 0) return CannotStart(launch, error);
  child.pidfd_ = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (!child.pidfd_.is_open()) return CannotStart(launch, errno);
  return child;
}

Child::Child(Child&& other) noexcept
    : pid_(std::exchange(other.pid_, 0)), groups_(other.groups_), pidfd_(std::move(other.pidfd_)) {}

bool Child::HasExited() const {
  pollfd exit{.fd = pidfd_.get(), .events = POLLIN};
  return poll(&exit, 1, 0) > 0;
}

void Child::SignalGroup(int signal) const { kill(-pid_, signal); }

// Until the child is reaped its id cannot be reused, so the signals reach no stranger.
Exit Child::Reap() {
  SignalGroup(SIGKILL);
  kill(pid_, SIGKILL);  // It may have moved to another group.
  if (groups_ != nullptr) groups_->Remove(pid_);
  int status = 0;
  rusage usage{};
  while (wait4(pid_, &status, 0, &usage) < 0 && errno == EINTR) continue;
  pid_ = 0;
  return {.code = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
          .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
          .cpu_time = ToDuration(usage.ru_utime) + ToDuration(usage.ru_stime)};
}

void RaiseDescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  inherited_descriptor_limit = limit;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace sluice
