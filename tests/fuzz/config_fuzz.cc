// Any file gives clean errors, or a configuration whose pools survive being saved as live changes.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "server/base/text.h"
#include "server/config/load.h"
#include "server/config/pool_settings.h"
#include "server/control/differences.h"

namespace sluice {
namespace {

bool IsSound(const absl::StatusOr<Config>& config) {
  if (!config.ok()) {
    const std::vector<absl::string_view> lines = absl::StrSplit(config.status().message(), '\n');
    return std::all_of(lines.begin(), lines.end(), [](absl::string_view line) {
      return IsUtf8(line) && std::none_of(line.begin(), line.end(), absl::ascii_iscntrl);
    });
  }
  Config copy{.processors = config->processors};
  if (!Redo(Compare(copy, *config), copy).ok()) return false;
  return std::all_of(config->pools.begin(), config->pools.end(), [&](const auto& pool) {
    const auto options = ResolvePool(pool.second, config->processors);
    return options.ok() && options == ResolvePool(copy.pools[pool.first], config->processors);
  });
}

}  // namespace
}  // namespace sluice

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const int file = memfd_create("sluice.yaml", 0);
  const auto length = static_cast<ssize_t>(size);
  if (ftruncate(file, length) != 0 || pwrite(file, data, size, 0) != length) std::abort();
  if (!sluice::IsSound(sluice::LoadConfig({absl::StrCat("/proc/self/fd/", file)}))) std::abort();
  return 0;
}
