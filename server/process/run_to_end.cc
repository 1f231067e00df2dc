#include "server/process/run_to_end.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/process/poll.h"

namespace sluice {
namespace {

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

}  // namespace

absl::StatusOr<Finished> RunToEnd(Watchdog& watchdog, const Launch& launch, absl::string_view input,
                                  size_t max_output, const std::stop_token& stop) {
  SLUICE_ASSIGN_OR_RETURN(in, Pipe::Open());
  SLUICE_ASSIGN_OR_RETURN(out, Pipe::Open());
  SLUICE_ASSIGN_OR_RETURN(err, Pipe::Open());
  SLUICE_ASSIGN_OR_RETURN(stopped, Bell::Open());
  const std::stop_callback on_stop(stop, [&] { stopped.Ring(); });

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
                                     {kill_at == kNever ? stopped.descriptor() : -1, POLLIN}}};
    if (kill_at != kNever && kill_at <= Clock::Steady().Now()) break;
    PollUntil(events, kill_at);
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
