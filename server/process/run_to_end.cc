#include "server/process/run_to_end.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "server/base/status_macros.h"
#include "server/base/text.h"

namespace sluice {
namespace {

constexpr size_t kErrorTailBytes = 1000;

// Writes what the pipe will take. Closes it at the end of the input, or when nothing reads it.
void Feed(Descriptor& pipe, absl::string_view& input) {
  const ssize_t written = input.empty() ? 0 : write(pipe.get(), input.data(), input.size());
  if (written > 0) input.remove_prefix(written);
  if (input.empty() || (written < 0 && errno != EAGAIN && errno != EINTR)) pipe.Close();
}

// Appends what is in the pipe now, so that a writer which never stops cannot hold us here.
void Drain(const Descriptor& pipe, std::string& text) {
  int available = 0;
  if (ioctl(pipe.get(), FIONREAD, &available) != 0 || available == 0) return;
  const size_t size = text.size();
  text.resize(size + available);
  text.resize(size + std::max<ssize_t>(0, read(pipe.get(), text.data() + size, available)));
}

void KeepTail(std::string& text) {
  if (text.size() > kErrorTailBytes) text.erase(0, text.size() - kErrorTailBytes);
}

int MillisecondsUntil(TimePoint time) {
  if (time == kNever) return -1;
  const Duration left = std::max(Duration::zero(), time - Clock::Steady().Now());
  return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(left).count());
}

}  // namespace

absl::StatusOr<Finished> RunToEnd(Watchdog& watchdog, const Launch& launch, absl::string_view input,
                                  size_t max_output, const std::stop_token& stop) {
  SLUICE_ASSIGN_OR_RETURN(in, Pipe::Open());
  SLUICE_ASSIGN_OR_RETURN(out, Pipe::Open());
  SLUICE_ASSIGN_OR_RETURN(err, Pipe::Open());
  const Descriptor stopped(eventfd(0, EFD_CLOEXEC));
  if (!stopped.is_open()) return absl::UnknownError("cannot open an eventfd: " + ErrnoText(errno));
  const std::stop_callback on_stop(stop, [&] { eventfd_write(stopped.get(), 1); });

  // A small input is all there before the program starts, which saves it a wait and us a turn.
  fcntl(in.write.get(), F_SETFL, O_NONBLOCK);
  Feed(in.write, input);
  SLUICE_ASSIGN_OR_RETURN(
      child, watchdog.Spawn(launch, std::array{in.read.get(), out.write.get(), err.write.get()}));
  // The writing ends stay open here. It is the child's exit that ends the job, not the end of its
  // output, which a grandchild could put off for ever.
  in.read.Close();

  Finished finished;
  TimePoint kill_at = kNever;
  for (bool exited = false; !exited && !finished.output_too_long;) {
    enum { kIn, kOut, kErr, kExit, kStop };
    std::array<pollfd, 5> events = {{{in.write.get(), POLLOUT},
                                     {out.read.get(), POLLIN},
                                     {err.read.get(), POLLIN},
                                     {child.exit_descriptor(), POLLIN},
                                     {kill_at == kNever ? stopped.get() : -1, POLLIN}}};
    const int timeout = MillisecondsUntil(kill_at);
    if (timeout == 0) break;
    poll(events.data(), events.size(), timeout);
    exited = events[kExit].revents != 0;
    if (events[kIn].revents != 0) Feed(in.write, input);
    if (exited || events[kOut].revents != 0) Drain(out.read, finished.output);
    if (exited || events[kErr].revents != 0) Drain(err.read, finished.error_tail);
    if (events[kStop].revents != 0) {
      child.SignalGroup(SIGTERM);
      kill_at = Clock::Steady().Now() + kKillGrace;
    }
    KeepTail(finished.error_tail);
    finished.output_too_long = finished.output.size() > max_output;
  }
  finished.exit = child.Reap();
  return finished;
}

}  // namespace sluice
