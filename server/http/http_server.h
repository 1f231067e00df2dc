#pragma once

#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "server/config/address.h"
#include "server/config/certificates.h"
#include "server/http/message.h"

namespace sluice {

// Serves HTTP on one thread, and HTTPS on the same port to clients that begin with a handshake.
// Connections hold no thread. A slow one is closed after a while, and the least recently used makes
// way when there are too many, so none can keep a scrape out. One that awaits an exchange is
// spared.
class HttpServer {
 public:
  struct Service {
    std::function<HttpAnswer(HttpRequest)> answer;
    // Unset for no TLS.
    std::function<std::shared_ptr<const Certificates>()> certificates;
    bool require_client_cert = false;
  };

  static absl::StatusOr<std::unique_ptr<HttpServer>> Open(const Address& address);
  // It waits a moment for the replies of exchanges to leave.
  virtual ~HttpServer() = default;

  // Connections wait until this is called.
  virtual void Start(Service service) = 0;
  // With the port that was chosen, if it was left open.
  virtual const Address& address() const = 0;
  // From any thread: true if no exchange has a reply still to send.
  virtual bool RepliesAreOut() const = 0;
};

}  // namespace sluice
