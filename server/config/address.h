#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace sluice {

// Where a server listens: an IP address and port, or a Unix socket.
struct Address {
  // Reads `127.0.0.1:50051`, `[::1]:50051`, `localhost:50051` or `unix:PATH`. Port 0 is any.
  static absl::StatusOr<Address> Parse(absl::string_view text);

  bool is_unix() const { return !path.empty(); }
  // True if only this machine can reach it.
  bool is_local() const;
  std::string ToString() const;

  bool operator==(const Address&) const = default;

  std::string ip;
  uint16_t port = 0;
  std::string path;
};

}  // namespace sluice
