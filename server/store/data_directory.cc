#include "server/store/data_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "absl/strings/str_cat.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/store/sqlite_schema.h"

namespace sluice {

void SyncDirectory(const std::filesystem::path& path) {
  fsync(Descriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)).get());
}

absl::StatusOr<std::unique_ptr<DataDirectory>> DataDirectory::Open(
    const std::filesystem::path& path, absl::string_view remedy) {
  const auto cannot_use = [&](absl::string_view cause) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot use the data_dir ", Quote(path.string()), ": ", cause, "; ", remedy));
  };
  std::error_code error;
  if (std::filesystem::create_directories(path, error)) {
    chmod(path.c_str(), S_IRWXU);
    SyncDirectory(path / "..");
  }
  if (error) return cannot_use(error.message());
  Descriptor lock(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock.is_open() || flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    return cannot_use(errno == EWOULDBLOCK ? "another sluice server is using it"
                                           : ErrnoText(errno));
  }
  // Made here for its mode, which SQLite copies to the files beside it.
  const std::string file = DatabaseIn(path);
  if (!Descriptor(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)).is_open()) {
    return cannot_use(ErrnoText(errno));
  }
  SLUICE_ASSIGN_OR_RETURN(database, Sqlite::Open(file));
  SLUICE_RETURN_IF_ERROR(BringToCurrentFormat(*database));
  return std::unique_ptr<DataDirectory>(new DataDirectory(std::move(lock), std::move(database)));
}

}  // namespace sluice
