#include "server/rpc/listen_probe.h"

#include <netdb.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <filesystem>
#include <memory>

#include "absl/strings/str_cat.h"
#include "server/base/descriptor.h"
#include "server/base/text.h"

namespace sluice {
namespace {

// Each returns an errno value, or 0.

int ProbeUnix(const std::string& path) {
  sockaddr_un name{.sun_family = AF_UNIX};
  if (path.size() >= sizeof(name.sun_path)) return ENAMETOOLONG;
  path.copy(name.sun_path, path.size());
  const auto* address = reinterpret_cast<sockaddr*>(&name);
  const Descriptor probe(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (std::error_code ignored; std::filesystem::is_socket(path, ignored)) {
    const bool stale = connect(probe.get(), address, sizeof(name)) != 0 && errno == ECONNREFUSED;
    return stale ? 0 : EADDRINUSE;
  }
  if (bind(probe.get(), address, sizeof(name)) != 0) return errno == EADDRINUSE ? EEXIST : errno;
  unlink(path.c_str());
  return 0;
}

int ProbeTcp(const Address& address) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(address.ip.c_str(), std::to_string(address.port).c_str(), &hints, &found) != 0) {
    return EADDRNOTAVAIL;
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, &freeaddrinfo);
  const Descriptor probe(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!probe.is_open()) return errno;
  const int on = 1;
  setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  return bind(probe.get(), found->ai_addr, found->ai_addrlen) == 0 ? 0 : errno;
}

}  // namespace

absl::Status ProbeListen(const Address& address) {
  const int error = address.is_unix() ? ProbeUnix(address.path) : ProbeTcp(address);
  if (error == 0) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat("cannot listen for gRPC on ", address.ToString(), ": ",
                                             ErrnoText(error), "; choose another with --listen"));
}

}  // namespace sluice
