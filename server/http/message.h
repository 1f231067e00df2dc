#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/strings/string_view.h"

namespace sluice {

// The head of a request.
struct HttpRequest {
  // `name` is in lower case.
  std::optional<absl::string_view> Header(absl::string_view name) const {
    const auto header = headers.find(std::string(name));
    return header == headers.end() ? std::nullopt
                                   : std::optional<absl::string_view>(header->second);
  }

  std::string method;
  std::string path;
  std::map<std::string, std::string> headers;
  std::optional<uint64_t> body_size;  // None if the body comes in chunks.
  std::string peer;                   // In gRPC's form, such as ipv4:127.0.0.1:4000.
  bool is_encrypted = false;
  std::vector<std::string> certificate_names;
};

struct Page {
  unsigned status = 200;
  std::string body;
  const char* content_type = "text/plain; charset=utf-8";
  std::map<std::string, std::string> headers;
};

// A request whose answer needs its body. The server's thread calls these, and they must not block.
class HttpExchange {
 public:
  virtual ~HttpExchange() = default;
  // `reply` must be called once, from any thread.
  virtual void Start(std::string body, std::function<void(Page)> reply) = 0;
  // The client has gone.
  virtual void Cancel() = 0;
};

using HttpAnswer = std::variant<Page, std::shared_ptr<HttpExchange>>;

}  // namespace sluice
