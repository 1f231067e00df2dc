#include "server/store/sqlite_settings.h"

#include "server/base/status_macros.h"
#include "server/base/text.h"

namespace sluice {

absl::StatusOr<SettingsStore::Contents> ReadSqliteSettings(Sqlite& database) {
  SettingsStore::Contents contents;
  bool whole = true;
  const auto parse = [&](const Sqlite::Row& row, google::protobuf::Message& message) {
    whole &= message.ParseFromArray(row.Bytes(0).data(), static_cast<int>(row.Bytes(0).size()));
  };
  SLUICE_RETURN_IF_ERROR(database.Query("SELECT message FROM settings",
                                        [&](auto& row) { parse(row, contents.settings); }));
  SLUICE_RETURN_IF_ERROR(
      database.Query("SELECT message FROM changes ORDER BY version",
                     [&](auto& row) { parse(row, contents.history.emplace_back()); }));
  if (!whole) {
    return absl::DataLossError(CleanText(database.path()) + ": the saved settings are damaged");
  }
  return contents;
}

absl::StatusOr<SettingsStore::Contents> SqliteSettings::LoadSettings() {
  return directory_.Use(&ReadSqliteSettings);
}

absl::Status SqliteSettings::SaveSettings(const store::v1::LiveSettings& settings,
                                          std::span<const v1::Change> changes) {
  return directory_.Use([&](Sqlite& database) {
    return database.Transaction([&] {
      SLUICE_RETURN_IF_ERROR(
          database.Run("REPLACE INTO settings VALUES (1, ?)", settings.SerializeAsString()));
      for (const v1::Change& change : changes) {
        SLUICE_RETURN_IF_ERROR(database.Run("REPLACE INTO changes VALUES (?, ?)",
                                            static_cast<int64_t>(change.version()),
                                            change.SerializeAsString()));
      }
      return database.Run(
          "DELETE FROM changes WHERE version <= (SELECT version FROM changes ORDER BY version DESC "
          "LIMIT 1 OFFSET ?)",
          int64_t{kMostChangesKept});
    });
  });
}

}  // namespace sluice
