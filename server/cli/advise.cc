#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/cli/client_command.h"
#include "server/cli/commands.h"
#include "server/cli/output.h"
#include "server/cli/receipt.h"
#include "sluice/v1/admin.pb.h"

namespace sluice::cli {
namespace {

class AdviseCommand final : public ClientCommand {
 public:
  AdviseCommand()
      : ClientCommand("advise", "Say how many threads each pool's load needs",
                      "sluice advise orders --wait 50ms --apply") {
    Text("pattern", "PATTERN", *request_.mutable_pattern(), "Only pools that match, such as 'a*'");
    Time("--wait", wait_, "The longest that 95% of jobs should wait (default 100ms)");
    Flag("--json", json_, "Print every field, as JSON");
    Flag("--apply", apply_, "Grow the pools that need it").excludes = "--json";
  }

 private:
  absl::Status Run(Client& client) override {
    if (wait_ != kForever) ToProto(wait_, request_.mutable_wait_target());
    v1::AdvisePoolsResponse response;
    SLUICE_RETURN_IF_ERROR(client.Call("sluice.v1.AdminService/AdvisePools", request_, response));
    if (json_) return Print(Json(response));
    if (response.advice().empty())
      return absl::NotFoundError("no pool matches " + Quote(request_.pattern()));
    for (const v1::Advice& advice : response.advice()) {
      SLUICE_RETURN_IF_ERROR(Print(CleanText(advice.pool() + ": " + advice.sentence()) + "\n"));
      if (advice.has_resize())
        SLUICE_RETURN_IF_ERROR(apply_ ? Apply(client, advice.resize()) : Suggest(advice.resize()));
    }
    return absl::OkStatus();
  }

  absl::Status Suggest(const v1::UpdateCorePoolSizeRequest& resize) const {
    return Print(absl::StrCat(
        "  sluice resize ", CleanText(resize.pool()),
        resize.has_core_pool_size() ? absl::StrCat(" ", resize.core_pool_size()) : "",
        resize.has_max_pool_size() ? absl::StrCat(" --max ", resize.max_pool_size()) : "",
        connection_flags(), "\n"));
  }

  static absl::Status Apply(Client& client, const v1::UpdateCorePoolSizeRequest& resize) {
    v1::UpdateCorePoolSizeResponse response;
    SLUICE_RETURN_IF_ERROR(
        client.Call("sluice.v1.AdminService/UpdateCorePoolSize", resize, response));
    WarnOfCaveats(response.receipt());
    return Print(ListDifferences(response.receipt().change()));
  }

  v1::AdvisePoolsRequest request_;
  Duration wait_ = kForever;
  bool json_ = false;
  bool apply_ = false;
};

}  // namespace

void AddAdvise(Commands& commands) { commands.push_back(std::make_unique<AdviseCommand>()); }

}  // namespace sluice::cli
