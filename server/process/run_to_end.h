#pragma once

#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/process/child.h"
#include "server/process/watchdog.h"

namespace sluice {

// How long a process group has between SIGTERM and SIGKILL.
inline constexpr Duration kKillGrace = std::chrono::milliseconds(500);

// Cuts a program's output to the end that an error shows.
inline void KeepTail(std::string& text) {
  constexpr size_t kTailBytes = 1000;
  if (text.size() > kTailBytes) text.erase(0, text.size() - kTailBytes);
}

struct Finished {
  Exit exit;
  std::string output;
  bool output_too_long = false;  // The program was killed for it.
  std::string error_tail;        // The end of standard error.
};

// Runs a program with `input` on its standard input, until it exits or `stop` is signalled.
// Nothing of its process group is left afterwards. An error means that it did not start.
// SIGPIPE must be ignored.
absl::StatusOr<Finished> RunToEnd(Watchdog& watchdog, const Launch& launch, absl::string_view input,
                                  size_t max_output, const std::stop_token& stop);

}  // namespace sluice
