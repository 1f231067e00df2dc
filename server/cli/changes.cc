#include <climits>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/base/units.h"
#include "server/cli/client_command.h"
#include "server/cli/commands.h"
#include "server/cli/output.h"
#include "server/cli/receipt.h"
#include "server/config/pool_settings.h"

namespace sluice::cli {
namespace {

// A command that asks for a change, and prints its receipt.
class ChangeCommand : public ClientCommand {
 protected:
  using ClientCommand::ClientCommand;

  void DeclareDryRun() {
    Flag("--dry-run", dry_run_, "Show what would change, and change nothing");
  }

  template <typename Response>
  absl::Status Ask(Client& client, const char* method, const google::protobuf::Message& request) {
    Response response;
    SLUICE_RETURN_IF_ERROR(
        client.Call(absl::StrCat("sluice.v1.AdminService/", method), request, response));
    WarnOfCaveats(response.receipt());
    const v1::Change& change = response.receipt().change();
    std::string text = absl::StrCat("version ", change.version());
    if (absl::StartsWith(change.action(), "confirm")) {
      return Print(text + ": " + change.action() + "\n");
    }
    if (change.differences().empty()) return Print(text + ": nothing differs\n");
    absl::StrAppend(&text, dry_run_ ? " stands; this would change" : "", ":\n",
                    ListDifferences(change));
    if (change.has_revert_time() && !dry_run_) {
      absl::StrAppend(&text, "This is undone at ", FormatTime(WallTimeOf(change.revert_time())),
                      " unless you run: sluice confirm ", change.version(), connection_flags(),
                      "\n");
    }
    return Print(text);
  }

  bool dry_run_ = false;
};

class UpdateCommand final : public ChangeCommand {
 public:
  UpdateCommand()
      : ChangeCommand(
            "update", "Change, add or remove pools, and move categories, all in one step",
            "sluice update orders core=32 queue_size=5000 reports paused=true --revert-after 10m") {
    Repeated("changes", "POOL FIELD=VALUE",
             "Pools, each followed by its settings; FIELD= is the default",
             &UpdateCommand::AddWord);
    Repeated("--move", "CATEGORY=POOL", "Send a category's new jobs to another pool",
             &UpdateCommand::AddMove);
    Repeated("--remove", "POOL", "Remove a pool once its jobs have finished",
             &UpdateCommand::AddRemoval);
    DeclareDryRun();
    Number("--expect-version", expected_version_, 0, INT_MAX,
           "Refuse unless this is the version that stands");
    Time("--revert-after", revert_after_,
         "Undo it after this long, unless 'sluice confirm' is run");
  }

 private:
  void Repeated(const char* names, const char* kind, const char* text,
                absl::Status (UpdateCommand::*add)(const std::string&)) {
    const auto set = [this, add](const std::string& word) {
      return IsUtf8(word) ? (this->*add)(word)
                          : absl::InvalidArgumentError(Quote(word) + " is not valid UTF-8");
    };
    options.push_back({.names = names, .kind = kind, .help = text, .set = set, .repeated = true});
  }

  absl::Status AddWord(const std::string& word) {
    if (!absl::StrContains(word, '=')) {
      pool_ = request_.add_updates();
      pool_->set_name(word);
      return absl::OkStatus();
    }
    if (pool_ == nullptr) return absl::InvalidArgumentError("name a pool before " + Quote(word));
    const std::pair<std::string, std::string> setting =
        absl::StrSplit(word, absl::MaxSplits('=', 1));
    if (setting.second.empty()) pool_->add_unset(setting.first);
    return SetPoolField(*pool_->mutable_settings(), setting.first, setting.second);
  }

  absl::Status AddMove(const std::string& word) {
    const size_t equals = word.rfind('=');
    if (equals == std::string::npos) {
      return absl::InvalidArgumentError(Quote(word) + " is not CATEGORY=POOL");
    }
    v1::CategoryMove& move = *request_.add_moves();
    move.set_category(word.substr(0, equals));
    move.set_pool(word.substr(equals + 1));
    return absl::OkStatus();
  }

  absl::Status AddRemoval(const std::string& word) {
    v1::PoolUpdate& update = *request_.add_updates();
    update.set_name(word);
    update.set_remove(true);
    return absl::OkStatus();
  }

  absl::Status Run(Client& client) override {
    for (const v1::PoolUpdate& update : request_.updates()) {
      if (update.remove() || update.has_settings()) continue;
      return absl::InvalidArgumentError("give a setting after " + Quote(update.name()) +
                                        ", as FIELD=VALUE with no spaces");
    }
    if (request_.updates().empty() && request_.moves().empty()) {
      return absl::InvalidArgumentError(
          "name a pool and a setting, as in: sluice update orders queue_size=100");
    }
    request_.set_dry_run(dry_run_);
    if (expected_version_) request_.set_expected_version(*expected_version_);
    if (revert_after_ != kForever) ToProto(revert_after_, request_.mutable_revert_after());
    return Ask<v1::UpdatePoolsResponse>(client, "UpdatePools", request_);
  }

  v1::UpdatePoolsRequest request_;
  v1::PoolUpdate* pool_ = nullptr;  // The one that settings go to.
  std::optional<int> expected_version_;
  Duration revert_after_ = kForever;
};

class ConfirmCommand final : public ChangeCommand {
 public:
  ConfirmCommand()
      : ChangeCommand("confirm", "Keep a change that was made with --revert-after",
                      "sluice confirm 12") {
    Number("version", version_, 1, INT_MAX, "The change; all that await it if absent");
  }

 private:
  absl::Status Run(Client& client) override {
    v1::ConfirmChangeRequest request;
    request.set_version(version_);
    return Ask<v1::ConfirmChangeResponse>(client, "ConfirmChange", request);
  }

  int version_ = 0;
};

class ResetCommand final : public ChangeCommand {
 public:
  ResetCommand()
      : ChangeCommand("reset", "Drop live changes, and return to the file's values",
                      "sluice reset orders") {
    Text("pattern", "PATTERN", *request_.mutable_pattern(),
         "Only for pools that match, such as 'a*'");
    DeclareDryRun();
  }

 private:
  absl::Status Run(Client& client) override {
    request_.set_dry_run(dry_run_);
    return Ask<v1::ResetPoolsResponse>(client, "ResetPools", request_);
  }

  v1::ResetPoolsRequest request_;
};

class ReloadCommand final : public ChangeCommand {
 public:
  ReloadCommand()
      : ChangeCommand("reload", "Have the server read its file again", "sluice reload --dry-run") {
    DeclareDryRun();
  }

 private:
  absl::Status Run(Client& client) override {
    v1::ReloadRequest request;
    request.set_dry_run(dry_run_);
    return Ask<v1::ReloadResponse>(client, "Reload", request);
  }
};

class HistoryCommand final : public ClientCommand {
 public:
  HistoryCommand()
      : ClientCommand("history", "Show who changed what, newest first", "sluice history -n 5") {
    Number("-n,--limit", limit_, 1, 1000, "Show this many changes at most (default 20)");
    Flag("--json", json_, "Print every field, as JSON");
  }

 private:
  absl::Status Run(Client& client) override {
    v1::ListChangesResponse all;
    for (v1::ListChangesRequest request; all.changes_size() < limit_;) {
      request.set_page_size(limit_ - all.changes_size());
      v1::ListChangesResponse page;
      SLUICE_RETURN_IF_ERROR(client.Call("sluice.v1.AdminService/ListChanges", request, page));
      if (page.changes().empty()) break;
      request.set_before_version(page.changes().rbegin()->version());
      all.MergeFrom(page);
    }
    if (json_) return Print(Json(all));
    std::string text = all.changes().empty() ? "nothing has been changed\n" : "";
    for (const v1::Change& change : all.changes()) {
      absl::StrAppend(&text, "version ", change.version(), "  ",
                      FormatTime(WallTimeOf(change.time())), "  ", CleanText(change.caller()), "  ",
                      CleanText(change.action()), "\n", ListDifferences(change));
    }
    return Print(text);
  }

  int limit_ = 20;
  bool json_ = false;
};

}  // namespace

void AddChanges(Commands& commands) {
  commands.push_back(std::make_unique<UpdateCommand>());
  commands.push_back(std::make_unique<ConfirmCommand>());
  commands.push_back(std::make_unique<ResetCommand>());
  commands.push_back(std::make_unique<ReloadCommand>());
  commands.push_back(std::make_unique<HistoryCommand>());
}

}  // namespace sluice::cli
