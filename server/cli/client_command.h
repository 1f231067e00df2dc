#pragma once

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

 private:
  ClientOptions server_;
  std::string connection_flags_;
  bool allow_plaintext_ = false;
};

}  // namespace sluice::cli
