#include "server/process/init.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

namespace sluice {

void StepAsideFromInit() {
  if (getpid() != 1) return;
  sigset_t all;
  sigset_t usual;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &usual);
  const pid_t program = fork();
  if (program < 0) {
    std::perror("sluice: cannot fork");
    _exit(1);
  }
  if (program == 0) {
    pthread_sigmask(SIG_SETMASK, &usual, nullptr);
    return;
  }
  while (true) {
    siginfo_t info{};
    const int signal = sigwaitinfo(&all, &info);
    // What the terminal sends reaches the program by itself.
    if (signal > 0 && signal != SIGCHLD && info.si_code != SI_KERNEL) kill(program, signal);
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == program) _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    }
  }
}

}  // namespace sluice
