#include "server/config/store.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/cli/commands.h"
#include "server/cli/output.h"
#include "server/config/load.h"
#include "server/store/backup.h"
#include "server/store/migrate.h"

namespace sluice::cli {
namespace {

class BackupCommand final : public Command {
 public:
  explicit BackupCommand(const Functions& functions)
      : Command("backup", "Copy the store to a file, while the server runs or not",
                "sluice backup copy.db -c sluice.yaml"),
        source_{.functions = functions.Names()} {
    Bytes("target", "FILE", target_, "The copy, which must not exist").required = true;
    Bytes("-c,--config", "FILE", source_.file, "The server's file, for its data_dir");
    Bytes("--data-dir", "DIR", source_.data_dir, "Or the directory itself (default sluice-data)");
  }

  absl::Status Run() override {
    SLUICE_ASSIGN_OR_RETURN(config, LoadConfig(source_));
    if (config.store != StoreKind::kSqlite) {
      return absl::FailedPreconditionError(
          "only the store 'sqlite' can be copied in this way; for PostgreSQL use pg_dump");
    }
    SLUICE_RETURN_IF_ERROR(BackUp(config.data_dir, target_));
    return Print("wrote " + CleanText(target_) + "\n");
  }

 private:
  ConfigSource source_;
  std::string target_;
};

class MigrateCommand final : public Command {
 public:
  explicit MigrateCommand(const Functions& functions)
      : Command("migrate", "Move a stopped server's SQLite store to PostgreSQL",
                "sluice migrate -c sluice.yaml"),
        source_{.functions = functions.Names()} {
    Bytes("-c,--config", "FILE", source_.file, "The server's file, for its data_dir and its store");
    Bytes("--data-dir", "DIR", source_.data_dir, "Or the directory itself (default sluice-data)");
    Bytes("--to", "URL", url_, "The database, if it is not the file's store");
  }

  absl::Status Run() override {
    SLUICE_ASSIGN_OR_RETURN(config, LoadConfig(source_));
    const std::string url = url_.value_or(config.store_url);
    if (url.empty()) {
      return absl::InvalidArgumentError(
          "name the database: set 'store: postgresql://...' in the file, or give --to");
    }
    SLUICE_RETURN_IF_ERROR(CheckStoreUrl(url));
    SLUICE_ASSIGN_OR_RETURN(report, Migrate(config.data_dir, url));
    return Print(report + "\n");
  }

 private:
  ConfigSource source_;
  std::optional<std::string> url_;
};

}  // namespace

void AddStore(Commands& commands, const Functions& functions) {
  commands.push_back(std::make_unique<BackupCommand>(functions));
  commands.push_back(std::make_unique<MigrateCommand>(functions));
}

}  // namespace sluice::cli
