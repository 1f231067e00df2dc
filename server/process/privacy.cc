#include "server/process/privacy.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <cstring>
#include <deque>
#include <string>

namespace sluice {

void HideFromOtherProcesses() {
  prctl(PR_SET_DUMPABLE, 0);
  // Root can still read /proc/PID/environ, which shows the block that the process started with.
  static auto* const copies = new std::deque<std::string>;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    std::string& copy = copies->emplace_back(*variable);
    explicit_bzero(*variable, copy.size());
    *variable = copy.data();
  }
}

}  // namespace sluice
