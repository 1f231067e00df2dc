// Preloaded into a server, it makes the system misbehave while certain files exist in the working
// directory: `hold-sync`, `fail-sync`, and `clock-offset`, whose size is in days, less 1,000.

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>

namespace {

int Sync(int call, int descriptor) {
  while (access("hold-sync", F_OK) == 0) {
    close(open("sync-is-held", O_CREAT | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR));
    usleep(1000);
  }
  if (access("fail-sync", F_OK) != 0) return static_cast<int>(syscall(call, descriptor));
  errno = EIO;
  return -1;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" int fsync(int descriptor) { return Sync(SYS_fsync, descriptor); }
extern "C" int fdatasync(int descriptor) { return Sync(SYS_fdatasync, descriptor); }

extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const auto result = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  struct stat offset {};
  if (clock == CLOCK_REALTIME && stat("clock-offset", &offset) == 0) {
    time->tv_sec += (offset.st_size - 1000) * 86400;
  }
  return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
