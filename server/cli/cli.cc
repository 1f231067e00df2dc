#include <fcntl.h>
#include <unistd.h>

#include "server/cli/commands.h"
#include "server/process/privacy.h"
#include "server/process/watchdog.h"
#include "server/rpc/library_setup.h"
#include "server/server.h"

namespace sluice {
namespace {

// If one of 0, 1 and 2 were closed, a pipe or a socket would take its number.
void OpenStandardDescriptors() {
  while (true) {
    const int descriptor = open("/dev/null", O_RDWR);
    if (descriptor > STDERR_FILENO) close(descriptor);
    if (descriptor < 0 || descriptor > STDERR_FILENO) return;
  }
}

}  // namespace

int Main(int argc, char** argv, const Functions& functions) {
  HideFromOtherProcesses();
  if (argc == 1 && absl::string_view(argv[0]) == Watchdog::kProcessName) return Watchdog::Main();
  OpenStandardDescriptors();
  SetUpLibraries();
  cli::Commands commands;
  cli::AddServe(commands, functions);
  for (const auto add : {cli::AddRun, cli::AddSubmit, cli::AddJobs, cli::AddPools, cli::AddReplicas,
                         cli::AddAdvise, cli::AddResize, cli::AddChanges, cli::AddTasks,
                         cli::AddHealth, cli::AddBench, cli::AddToken, cli::AddCompletion}) {
    add(commands);
  }
  cli::AddStore(commands, functions);
  return cli::ParseAndRun(commands, argc, argv);
}

}  // namespace sluice
