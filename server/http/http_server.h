#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/config/address.h"

namespace sluice {

struct Page {
  unsigned status = 200;
  std::string body;
  const char* content_type = "text/plain; charset=utf-8";
};

// What answers a GET of each path.
using Pages = std::map<std::string, std::function<Page()>>;

// Serves pages on one thread. Connections hold no thread. A slow one is closed after a while, and
// the least recently used makes way when there are too many, so none can keep a scrape out.
class HttpServer {
 public:
  static absl::StatusOr<std::unique_ptr<HttpServer>> Open(const Address& address);
  virtual ~HttpServer() = default;

  // Connections wait until this is called.
  virtual void Start(Pages pages) = 0;
  // With the port that was chosen, if it was left open.
  virtual const Address& address() const = 0;
};

}  // namespace sluice
