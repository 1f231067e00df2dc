#include "server/store/backup.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/cli/commands.h"
#include "server/cli/output.h"
#include "server/config/load.h"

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
      return absl::FailedPreconditionError("only the store 'sqlite' can be copied in this way");
    }
    SLUICE_RETURN_IF_ERROR(BackUp(config.data_dir, target_));
    return Print("wrote " + CleanText(target_) + "\n");
  }

 private:
  ConfigSource source_;
  std::string target_;
};

}  // namespace

void AddBackup(Commands& commands, const Functions& functions) {
  commands.push_back(std::make_unique<BackupCommand>(functions));
}

}  // namespace sluice::cli
