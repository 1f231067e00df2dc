#include "server/config/address.h"

#include <arpa/inet.h>

#include <limits>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/base/text.h"

namespace sluice {

absl::StatusOr<Address> Address::Parse(absl::string_view text) {
  const auto invalid = [text](absl::string_view why) {
    return absl::InvalidArgumentError(absl::StrCat(
        Quote(text), " ", why, "; write it like 127.0.0.1:50051, [::1]:50051 or unix:PATH"));
  };
  if (absl::string_view path = text; absl::ConsumePrefix(&path, "unix:")) {
    absl::ConsumePrefix(&path, "//");
    if (path.empty()) return invalid("has no path");
    return Address{.path = std::string(path)};
  }

  const size_t colon = text.rfind(':');
  uint32_t port = 0;
  if (colon == absl::string_view::npos || !absl::SimpleAtoi(text.substr(colon + 1), &port)) {
    return invalid("is not an address with a port");
  }
  if (port > std::numeric_limits<uint16_t>::max()) return invalid("has a port above 65535");

  absl::string_view host = text.substr(0, colon);
  const bool version6 = absl::ConsumePrefix(&host, "[") && absl::ConsumeSuffix(&host, "]");
  const std::string ip(host == "localhost" ? "127.0.0.1" : host);
  in6_addr parsed{};
  if (inet_pton(version6 ? AF_INET6 : AF_INET, ip.c_str(), &parsed) != 1) {
    return invalid("does not start with an IP address (0.0.0.0 is every address)");
  }
  return Address{.ip = ip, .port = static_cast<uint16_t>(port)};
}

bool Address::is_local() const {
  in6_addr parsed{};
  if (inet_pton(AF_INET6, ip.c_str(), &parsed) == 1) return IN6_IS_ADDR_LOOPBACK(&parsed);
  return is_unix() || absl::StartsWith(ip, "127.");
}

std::string Address::ToString() const {
  if (is_unix()) return (absl::StartsWith(path, "//") ? "unix://" : "unix:") + path;
  return absl::StrContains(ip, ':') ? absl::StrCat("[", ip, "]:", port)
                                    : absl::StrCat(ip, ":", port);
}

}  // namespace sluice
