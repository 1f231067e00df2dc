#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/cli/commands.h"
#include "server/cli/output.h"
#include "server/config/config.h"

namespace sluice::cli {
namespace {

absl::StatusOr<std::string> ParseRoles(const std::string& text) {
  const std::vector<absl::string_view> roles = absl::StrSplit(text, ',');
  for (const absl::string_view role : roles) {
    if (absl::c_linear_search(kRoleNames, role)) continue;
    return absl::InvalidArgumentError(Quote(role) + " is unknown; " +
                                      Suggest(role, {kRoleNames.begin(), kRoleNames.end()}));
  }
  return absl::StrJoin(roles, ", ");
}

class TokenCommand final : public Command {
 public:
  TokenCommand()
      : Command("token", "Make a token, and the entry that the file needs for it",
                "sluice token new shop --roles submit,read > shop.token") {
    Choice("action", "new", action_, "What to do").required = true;
    Text("name", "NAME", caller_, "The caller's name (default caller)");
    Parsed("--roles", "ROLES", roles_, &ParseRoles, "From submit, read and admin (default submit)");
  }

  absl::Status Run() override {
    SLUICE_RETURN_IF_ERROR(CheckName(caller_));
    const std::string token = NewToken();
    SLUICE_RETURN_IF_ERROR(Print(token + "\n"));
    absl::FPrintF(stderr,
                  "# The token is shown only once. Add the caller to the server's one auth "
                  "section, and reload:\n"
                  "auth:\n  callers:\n    %s: {token_sha256: %s, roles: [%s]}\n",
                  caller_, Hex(Sha256(token)), roles_);
    return absl::OkStatus();
  }

 private:
  std::string action_;
  std::string caller_ = "caller";
  std::string roles_ = "submit";
};

}  // namespace

void AddToken(Commands& commands) { commands.push_back(std::make_unique<TokenCommand>()); }

}  // namespace sluice::cli
