// Prints how many times a second two threads can start `cat` and wait for it, with no pipes and no
// server. Nothing that runs a process for each job can beat that.

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace {

constexpr int kSpawnsEach = 1000;

void SpawnMany() {
  std::array<char, 4> name = {"cat"};
  const std::array<char*, 2> arguments = {name.data(), nullptr};
  for (int i = 0; i < kSpawnsEach; ++i) {
    pid_t pid = 0;
    int status = 1;
    if (posix_spawn(&pid, "/bin/cat", nullptr, nullptr, arguments.data(), environ) == 0) {
      waitpid(pid, &status, 0);
    }
    if (status != 0) std::abort();
  }
}

}  // namespace

int main() {
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  const auto start = std::chrono::steady_clock::now();
  std::thread other(SpawnMany);
  SpawnMany();
  other.join();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  std::printf("%.0f\n", 2 * kSpawnsEach / elapsed.count());
}
