#pragma once

#include "server/cli/client.h"
#include "server/cli/command.h"

namespace sluice::cli {

// A command that calls a server.
class ClientCommand : public Command {
 public:
  absl::Status Run() final {
    Client client(server_);
    return Run(client);
  }

 protected:
  ClientCommand(std::string name, std::string help, std::string example);

  virtual absl::Status Run(Client& client) = 0;
  const ClientOptions& server() const { return server_; }
  // Declares the category, as the first positional argument, and the options of a job.
  void DeclareJob(v1::RunRequest& job);

 private:
  ClientOptions server_;
};

}  // namespace sluice::cli
