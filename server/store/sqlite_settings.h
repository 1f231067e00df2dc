#pragma once

#include "server/store/data_directory.h"
#include "server/store/settings_store.h"

namespace sluice {

absl::StatusOr<SettingsStore::Contents> ReadSqliteSettings(Sqlite& database);

class SqliteSettings final : public SettingsStore {
 public:
  explicit SqliteSettings(DataDirectory& directory) : directory_(directory) {}

  absl::StatusOr<Contents> LoadSettings() override;
  absl::Status SaveSettings(const store::v1::LiveSettings& settings,
                            std::span<const v1::Change> changes) override;

 private:
  DataDirectory& directory_;
};

}  // namespace sluice
