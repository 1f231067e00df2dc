#include "server/handlers/worker_process.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>
#include <ctime>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/process/poll.h"

namespace sluice {

absl::StatusOr<std::unique_ptr<WorkerProcess>> WorkerProcess::Spawn(Watchdog& watchdog,
                                                                    const CommandConfig& command,
                                                                    const std::string& category,
                                                                    int nice, size_t max_body) {
  std::array<int, 2> ends = {-1, -1};
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  if (!nothing.is_open() || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return absl::UnknownError("cannot open a socket: " + ErrnoText(errno));
  }
  Descriptor ours(ends[0]);
  Descriptor theirs(ends[1]);
  const timeval block{.tv_usec = kLongestBlock / std::chrono::microseconds(1)};
  setsockopt(ours.get(), SOL_SOCKET, SO_RCVTIMEO, &block, sizeof(block));
  SLUICE_ASSIGN_OR_RETURN(output, Pipe::Open());
  SLUICE_ASSIGN_OR_RETURN(errors, Pipe::Open());

  std::vector<std::string> variables = {"SLUICE_CATEGORY=" + category};
  for (const auto& [name, value] : command.environment) {
    variables.push_back(absl::StrCat(name, "=", value));
  }
  const std::vector<const char*> arguments = NullTerminated(command.arguments);
  const std::vector<const char*> environment = NullTerminated(variables);
  const Launch launch{.program = command.program.c_str(),
                      .arguments = arguments.data(),
                      .environment = environment.data(),
                      .directory = command.directory.c_str(),
                      .nice = nice};
  const std::array descriptors = {nothing.get(), output.write.get(), errors.write.get(),
                                  theirs.get()};
  SLUICE_ASSIGN_OR_RETURN(child, watchdog.Spawn(launch, descriptors));
  return std::unique_ptr<WorkerProcess>(new WorkerProcess(std::move(child), std::move(ours),
                                                          std::move(theirs), std::move(output),
                                                          std::move(errors), category, max_body));
}

WorkerProcess::WorkerProcess(Child child, Descriptor socket, Descriptor far_end, Pipe output,
                             Pipe errors, const std::string& category, size_t max_body)
    : child_(std::move(child)),
      socket_(std::move(socket)),
      far_end_(std::move(far_end)),
      output_(std::move(output), category, child_.pid()),
      errors_(std::move(errors), category, child_.pid()),
      reader_(max_body) {}

void WorkerProcess::Send() {
  while (!writer_.empty()) {
    const absl::string_view bytes = writer_.Unsent();
    const ssize_t count = send(socket(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0) {
      writer_.Sent(count);
      continue;
    }
    if (errno == EAGAIN || errno == EINTR) return;
    // Answers may still wait to be received. After them, Receive finds the end.
    shutdown(socket(), SHUT_RDWR);
    return;
  }
}

bool WorkerProcess::Receive(bool block) {
  const std::span<char> space = reader_.Space();
  const ssize_t count = recv(socket(), space.data(), space.size(), block ? 0 : MSG_DONTWAIT);
  if (count > 0) {
    reader_.Filled(count);
  } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
    at_end_ = true;
  }
  return count > 0;
}

uint64_t WorkerProcess::Unread() const {
  int bytes = 0;
  ioctl(far_end_.get(), FIONREAD, &bytes);
  return bytes;
}

Duration WorkerProcess::TakeCpuTime() {
  clockid_t clock = 0;
  timespec time{};
  if (clock_getcpuclockid(child_.pid(), &clock) != 0 || clock_gettime(clock, &time) != 0) return {};
  const Duration total = std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
  return total - std::exchange(cpu_time_, total);
}

void WorkerProcess::SetPolite(bool polite) {
  // Any other policy is the worker's own choice, or the operator's.
  if (polite == polite_ || sched_getscheduler(child_.pid()) != (polite ? SCHED_OTHER : SCHED_BATCH))
    return;
  const sched_param none{};
  sched_setscheduler(child_.pid(), polite ? SCHED_BATCH : SCHED_OTHER, &none);
  polite_ = polite;
}

int64_t WorkerProcess::ResidentBytes() const {
  int64_t mapped = 0;
  int64_t resident = 0;
  std::ifstream(absl::StrCat("/proc/", child_.pid(), "/statm")) >> mapped >> resident;
  return resident * getpagesize();
}

void WorkerProcess::Dismiss() const { shutdown(socket(), SHUT_WR); }

WorkerProcess::Ending WorkerProcess::End(Duration patience) {
  const TimePoint until = Clock::Steady().Now() + patience;
  while (!child_.HasExited() && Clock::Steady().Now() < until) {
    std::array<pollfd, 3> events = {{{exit_descriptor(), POLLIN},
                                     {output_.descriptor(), POLLIN},
                                     {errors_.descriptor(), POLLIN}}};
    PollUntil(events, until);
    output_.Drain();
    errors_.Drain();
  }
  const bool exited = child_.HasExited();
  const Exit exit = child_.Reap();
  output_.LastWords();
  return {exited ? exit.Describe() : "closed descriptor 3", errors_.LastWords()};
}

}  // namespace sluice
