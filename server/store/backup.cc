#include "server/store/backup.h"

#include <fcntl.h>

#include <cstdlib>

#include "absl/cleanup/cleanup.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/store/data_directory.h"

namespace sluice {

absl::Status BackUp(const std::filesystem::path& data_dir, const std::filesystem::path& target) {
  const auto cannot_write = [&](int error) {
    return absl::FailedPreconditionError("cannot write " + Quote(target.string()) + ": " +
                                         ErrnoText(error));
  };
  if (std::error_code ignored; std::filesystem::exists(target, ignored)) {
    return cannot_write(EEXIST);
  }
  SLUICE_ASSIGN_OR_RETURN(database,
                          Sqlite::Open(DataDirectory::DatabaseIn(data_dir), /*read_only=*/true));
  // It gets its name only once it is whole.
  std::string partial = std::filesystem::absolute(target).string() + ".XXXXXX";
  const Descriptor file(mkostemp(partial.data(), O_CLOEXEC));
  if (!file.is_open()) return cannot_write(errno);
  const absl::Cleanup remove_partial = [&] { unlink(partial.c_str()); };
  SLUICE_RETURN_IF_ERROR(database->Run("VACUUM INTO CAST(? AS TEXT)", partial));
  if (fsync(file.get()) != 0 || rename(partial.c_str(), target.c_str()) != 0) {
    return cannot_write(errno);
  }
  SyncDirectory(std::filesystem::absolute(target).parent_path());
  return absl::OkStatus();
}

}  // namespace sluice
