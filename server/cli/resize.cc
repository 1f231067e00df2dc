#include <algorithm>
#include <climits>

#include "absl/strings/str_cat.h"
#include "pools/pool_options.h"
#include "server/base/status_macros.h"
#include "server/cli/client_command.h"
#include "server/cli/commands.h"
#include "server/cli/output.h"
#include "server/cli/receipt.h"
#include "sluice/v1/admin.pb.h"

namespace sluice::cli {
namespace {

class ResizeCommand final : public ClientCommand {
 public:
  ResizeCommand()
      : ClientCommand("resize", "Resize a pool while it runs", "sluice resize orders 32") {
    Text("pool", "NAME", pool_, "The pool's name").required = true;
    Number("size", size_, INT_MIN, INT_MAX, "A fixed pool's size, or another pool's core");
    Number("--max", max_, INT_MIN, INT_MAX, "Set max, alone or in the same step");
  }

 private:
  absl::Status Run(Client& client) override {
    if (!size_ && !max_) return absl::InvalidArgumentError("give a size, or --max, or both");
    v1::UpdateCorePoolSizeRequest request;
    request.set_pool(pool_);
    if (size_) request.set_core_pool_size(*size_);
    if (max_) request.set_max_pool_size(*max_);
    v1::UpdateCorePoolSizeResponse response;
    const absl::Status status =
        client.Call("sluice.v1.AdminService/UpdateCorePoolSize", request, response);
    if (!status.ok()) return AddAdvice(client, status);

    WarnOfCaveats(response.receipt());
    const v1::PoolStatus& pool = response.pool();
    const int before = response.concurrency_before();
    const int after = response.concurrency_after();
    std::string text = absl::StrCat(pool.name(), ": ", before, " -> ", after,
                                    " jobs at once (core ", pool.core(), ", max ", pool.max(), "; ",
                                    pool.running(), " running, ", pool.queue(), " queued)\n");
    if (before == after && after != asked() && asked() > 0 && !(size_ && max_)) {
      absl::StrAppend(&text, "A ", pool.type(), " pool runs up to ", size_ ? "max" : "core",
                      " at once. To run ", asked(), ": ", WorkingCommand(pool), "\n");
    }
    return Print(text);
  }

  int asked() const { return size_ ? *size_ : *max_; }

  // The command that makes `pool` run as many jobs at once as the user asked for, or the nearest
  // number that is allowed.
  std::string WorkingCommand(const v1::PoolStatus& pool) const {
    const int size = std::clamp(asked(), 1, kMaxPoolThreads);
    std::string command = absl::StrCat("sluice resize ", pool.name(), " ", size);
    if (pool.type() == "scaling" || (pool.type() == "consumer" && size > pool.max())) {
      absl::StrAppend(&command, " --max ", size);
    }
    return command + connection_flags();
  }

  absl::Status AddAdvice(Client& client, const absl::Status& refusal) const {
    v1::ListPoolsRequest request;
    request.set_pattern(pool_);
    v1::ListPoolsResponse listed;
    if (!absl::IsInvalidArgument(refusal) ||
        !client.Call("sluice.v1.AdminService/ListPools", request, listed).ok() ||
        listed.pools().empty() || listed.pools(0).type() == "direct") {
      return refusal;
    }
    return {refusal.code(),
            absl::StrCat(refusal.message(), "; try: ", WorkingCommand(listed.pools(0)))};
  }

  std::string pool_;
  std::optional<int> size_;
  std::optional<int> max_;
};

}  // namespace

void AddResize(Commands& commands) { commands.push_back(std::make_unique<ResizeCommand>()); }

}  // namespace sluice::cli
