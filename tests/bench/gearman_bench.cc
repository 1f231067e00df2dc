// Puts echo jobs through a Gearman server with two workers, and prints the rate.
//
//   gearman_bench PORT IN_FLIGHT AHEAD    each worker asks for AHEAD jobs before it has the first

#include <netinet/tcp.h>
#include <sys/socket.h>

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <thread>

#include "tests/bench/echo_link.h"

namespace sluice {
namespace {

using namespace std::literals;

enum Type {
  kCanDo = 1,
  kPreSleep = 4,
  kNoop = 6,
  kSubmit = 7,
  kGrab = 9,
  kNoJob = 10,
  kAssign = 11,
  kComplete = 13
};

class Connection {
 public:
  explicit Connection(int port) : link_(Connect(port)) {}

  void Send(Type type, std::string_view first = "", std::string_view second = "") {
    link_.Write("\0REQ"sv);
    link_.WriteNumber(type);
    link_.WriteNumber(first.size() + second.size());
    link_.Write(first);
    link_.Write(second);
  }
  std::pair<uint32_t, std::string_view> Receive() {
    const std::string_view head = Read(12);
    const uint32_t type = EchoLink::Number(head, 4);
    return {type, Read(EchoLink::Number(head, 8))};
  }

 private:
  static int Connect(int port) {
    const int connection = socket(AF_INET, SOCK_STREAM, 0);
    const int on = 1;
    setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    if (connect(connection, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0) {
      std::abort();
    }
    return connection;
  }
  std::string_view Read(size_t count) {
    const auto bytes = link_.Read(count);
    if (!bytes) std::abort();
    return *bytes;
  }

  EchoLink link_;
};

[[noreturn]] void Work(int port, const std::string& function, int ahead) {
  Connection server(port);
  server.Send(kCanDo, function);
  for (int asked = 0, wanted = ahead;;) {
    for (; asked < wanted; ++asked) server.Send(kGrab);
    const auto [type, body] = server.Receive();
    if (type == kAssign) {
      const size_t handle_end = body.find('\0') + 1;
      server.Send(kComplete, body.substr(0, handle_end),
                  body.substr(handle_end + function.size() + 1));
    }
    wanted = type == kNoJob ? 0 : ahead;
    if (type != kNoop && --asked == 0 && wanted == 0) server.Send(kPreSleep);
  }
}

double Rate(int port, const std::string& function, int in_flight) {
  const std::string payload(64, 'x');
  const std::string head = function + "\0\0"s;
  Connection server(port);
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < in_flight; ++i) server.Send(kSubmit, head, payload);
  int64_t done = 0;
  for (bool sending = true; in_flight > 0;) {
    const auto [type, body] = server.Receive();
    if (type != kComplete) continue;
    if (!body.ends_with(payload)) std::abort();
    if (++done % 256 == 0) sending = std::chrono::steady_clock::now() < start + 2s;
    sending ? server.Send(kSubmit, head, payload) : void(--in_flight);
  }
  return static_cast<double>(done) /
         std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace
}  // namespace sluice

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const int port = std::stoi(argv[1]);
  const std::string function = "echo" + std::to_string(getpid());
  for (int i = 0; i < 2; ++i) {
    std::thread(sluice::Work, port, function, std::stoi(argv[3])).detach();
  }
  std::cout << sluice::Rate(port, function, std::stoi(argv[2])) << std::endl;
  std::_Exit(0);
}
