#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "server/api/api.h"
#include "server/config/config.h"
#include "server/rpc/certificate_watch.h"

namespace sluice {

// Serves an Api over gRPC, with reflection. Jobs arrive on `io_threads` threads, and all other
// calls on one of their own.
class RpcServer {
 public:
  // `certificates` is null for plaintext. It, `api` and `timers` must outlive the server.
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(const Config& config, const Api& api,
                                                          const CertificateWatch* certificates,
                                                          Timers& timers);
  // Ends the streams, gives clients a moment to take their replies, and cancels what is left.
  // It waits for running jobs, so end the pools first.
  ~RpcServer();

  // Takes over a connection, as Listener::Serve does.
  void Adopt(int listener, int connection);
  // Has every stream look again for something to send.
  void WakeStreams();
  // Has each job stream end once its jobs are answered.
  void CloseJobStreams();
  // After that, true when every job call that came before it has had its whole reply.
  bool RepliesAreOut() const;

 private:
  struct Parts;
  RpcServer(const ClientLimits& limits, Timers& timers);

  const std::unique_ptr<Parts> parts_;
};

}  // namespace sluice
