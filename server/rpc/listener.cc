#include "server/rpc/listener.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "server/base/log.h"
#include "server/base/text.h"

namespace sluice {
namespace {

constexpr Duration kAcceptRetry = std::chrono::milliseconds(100);
constexpr int kOn = 1;

// Each returns an errno value, or 0.

int BindUnix(const std::string& path, Descriptor& listener) {
  sockaddr_un name{.sun_family = AF_UNIX};
  if (path.size() >= sizeof(name.sun_path)) return ENAMETOOLONG;
  path.copy(name.sun_path, path.size());
  const auto* address = reinterpret_cast<sockaddr*>(&name);
  if (std::error_code ignored; std::filesystem::is_socket(path, ignored)) {
    const Descriptor probe(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (connect(probe.get(), address, sizeof(name)) == 0 || errno != ECONNREFUSED) {
      return EADDRINUSE;
    }
    unlink(path.c_str());  // A server that was killed left it.
  }
  listener = Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (bind(listener.get(), address, sizeof(name)) == 0) return 0;
  return errno == EADDRINUSE ? EEXIST : errno;
}

int BindTcp(Address& address, Descriptor& listener) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(address.ip.c_str(), std::to_string(address.port).c_str(), &hints, &found) != 0) {
    return EADDRNOTAVAIL;
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, &freeaddrinfo);
  listener = Descriptor(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!listener.is_open()) return errno;
  setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &kOn, sizeof(kOn));
  setsockopt(listener.get(), IPPROTO_TCP, TCP_NODELAY, &kOn,
             sizeof(kOn));  // Connections inherit it.
  if (bind(listener.get(), found->ai_addr, found->ai_addrlen) != 0) return errno;
  getsockname(listener.get(), found->ai_addr, &found->ai_addrlen);
  address.port = ntohs(reinterpret_cast<sockaddr_in*>(found->ai_addr)->sin_port);  // As in IPv6.
  return 0;
}

ino_t InodeOf(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Open(const Address& address, int most) {
  Address bound = address;
  Descriptor socket;
  int error = address.is_unix() ? BindUnix(address.path, socket) : BindTcp(bound, socket);
  if (error == 0 && listen(socket.get(), SOMAXCONN) != 0) error = errno;
  if (error != 0) {
    return absl::UnavailableError(absl::StrCat("cannot listen for gRPC on ", address.ToString(),
                                               ": ", ErrnoText(error),
                                               "; choose another with --listen"));
  }
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::unique_ptr<Listener>(
      new Listener(bound, std::move(socket), std::min<size_t>(most, descriptors.rlim_cur / 2)));
}

Listener::~Listener() {
  Stop();
  if (address_.is_unix()) unlink(address_.path.c_str());
}

void Listener::Start(Serve serve) {
  thread_ = std::thread([this, serve = std::move(serve)] { Run(serve); });
  pthread_setname_np(thread_.native_handle(), "accept");
}

void Listener::Stop() {
  stopping_ = true;
  shutdown(socket_.get(), SHUT_RDWR);
  if (thread_.joinable()) thread_.join();
}

void Listener::Run(const Serve& serve) {
  LogThrottle throttle;
  while (!stopping_) {
    const int connection = accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (connection < 0) {
      const int error = errno;
      if (stopping_ || error == EINTR || error == ECONNABORTED) continue;
      if (throttle.Allow()) {
        Log(LogLevel::kError, "cannot accept connections", {{"cause", ErrnoText(error)}});
      }
      std::this_thread::sleep_for(kAcceptRetry);
    } else if (HasRoomFor(connection)) {
      serve(socket_.get(), connection);
    } else {
      ++refused_;
      close(connection);
      if (throttle.Allow()) Log(LogLevel::kWarning, "refusing connections", {{"limit", most_}});
    }
  }
}

bool Listener::HasRoomFor(int connection) {
  constexpr int kCountingShare = 10;  // A flood of connections spends a tenth of its time on it.
  connections_.erase(connection);
  if (const TimePoint start = Clock::Steady().Now();
      connections_.size() >= most_ && start >= next_count_) {
    absl::erase_if(connections_,
                   [](const auto& entry) { return InodeOf(entry.first) != entry.second; });
    next_count_ = start + (Clock::Steady().Now() - start) * kCountingShare;
  }
  if (connections_.size() >= most_) return false;
  connections_[connection] = InodeOf(connection);
  return true;
}

}  // namespace sluice
