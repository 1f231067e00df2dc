#include "server/app/signals.h"

#include <algorithm>
#include <csignal>

namespace sluice {
namespace {

sigset_t SteeringSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, signal);
  return signals;
}

}  // namespace

void TakeOverSignals() {
  const sigset_t signals = SteeringSignals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then an error, like a full disk.
  std::signal(SIGCHLD, SIG_DFL);  // If it were inherited as ignored, exit statuses would be lost.
}

Signal AwaitSignal(TimePoint until) {
  const sigset_t signals = SteeringSignals();
  do {
    const Duration left = std::max(Duration::zero(), until - Clock::Steady().Now());
    const timespec timeout{left / std::chrono::seconds(1),
                           (left % std::chrono::seconds(1)).count()};
    const int signal = sigtimedwait(&signals, nullptr, &timeout);
    if (signal > 0) return signal == SIGHUP ? Signal::kReload : Signal::kStop;
  } while (Clock::Steady().Now() < until);
  return Signal::kNone;
}

}  // namespace sluice
