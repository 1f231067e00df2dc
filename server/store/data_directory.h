#pragma once

#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "pools/mutex.h"
#include "server/base/descriptor.h"
#include "server/store/sqlite.h"

namespace sluice {

// A new name is durable only once its directory has been synced.
void SyncDirectory(const std::filesystem::path& path);

// A server's `data_dir`, which it alone may use, and the database in it.
class DataDirectory {
 public:
  // Makes them if they are missing, and brings the database to the current format. It leaves
  // untouched a file that is damaged, foreign or from a newer version. `remedy` ends each error
  // about the directory.
  static absl::StatusOr<std::unique_ptr<DataDirectory>> Open(const std::filesystem::path& path,
                                                             absl::string_view remedy);

  static std::string DatabaseIn(const std::filesystem::path& path) { return path / "sluice.db"; }

  // Runs `work` with the one connection that writes. Before 3.51.3, SQLite can lose commits if one
  // connection writes while another makes a checkpoint.
  auto Use(auto work) ABSL_LOCKS_EXCLUDED(mutex_) {
    MutexLock lock(mutex_);
    return work(*database_);
  }

 private:
  DataDirectory(Descriptor lock, std::unique_ptr<Sqlite> database)
      : lock_(std::move(lock)), database_(std::move(database)) {}

  const Descriptor lock_;
  Mutex mutex_;
  const std::unique_ptr<Sqlite> database_ ABSL_PT_GUARDED_BY(mutex_);
};

}  // namespace sluice
