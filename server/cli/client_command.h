#pragma once

#include "server/api/page_size.h"
#include "server/base/status_macros.h"
#include "server/cli/client.h"
#include "server/cli/command.h"

namespace sluice::cli {

// A command that calls a server.
class ClientCommand : public Command {
 public:
  absl::Status Run() final;

 protected:
  ClientCommand(std::string name, std::string help, std::string example);

  virtual absl::Status Run(Client& client) = 0;
  const ClientOptions& server() const { return server_; }
  // To repeat in a command that is suggested.
  const std::string& connection_flags() const { return connection_flags_; }
  // Declares the category, as the first positional argument, and the options of a job.
  void DeclareJob(v1::RunRequest& job);

  // Gathers the pages of a listing in `all`, until its `count` is `limit`.
  template <typename Response>
  static absl::Status List(Client& client, const char* method, auto request, int limit,
                           int (Response::*count)() const, Response& all) {
    do {
      request.set_page_size(std::min(kLargestPage, limit - (all.*count)()));
      request.set_page_token(all.next_page_token());
      Response page;
      SLUICE_RETURN_IF_ERROR(client.Call(method, request, page));
      all.clear_next_page_token();
      all.MergeFrom(page);
    } while (!all.next_page_token().empty() && (all.*count)() < limit);
    return absl::OkStatus();
  }

 private:
  ClientOptions server_;
  std::string connection_flags_;
  bool allow_plaintext_ = false;
};

}  // namespace sluice::cli
