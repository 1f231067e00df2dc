#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "server/api/api.h"
#include "server/config/config.h"

namespace sluice {

// Serves an Api over gRPC, with reflection. Jobs arrive on `io_threads` threads, and all other
// calls on one of their own.
class RpcServer {
 public:
  // `api` must outlive the server.
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(const Config& config, const Api& api);
  // Ends the streams, gives clients a moment to take their replies, and cancels what is left.
  // It waits for running jobs, so end the pools first.
  ~RpcServer();

  // With the port that was chosen, if the configuration left it open.
  const Address& address() const;
  // Has every stream look again for something to send.
  void WakeStreams();
  // Has each job stream end once its jobs are answered.
  void CloseJobStreams();
  // After that, true when every job call that came before it has had its whole reply.
  bool RepliesAreOut() const;

 private:
  struct Parts;
  RpcServer();

  const std::unique_ptr<Parts> parts_;
};

}  // namespace sluice
