#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <memory>
#include <thread>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "pools/clock.h"
#include "server/base/descriptor.h"
#include "server/config/address.h"

namespace sluice {

// Accepts connections for gRPC, up to a limit. gRPC's own listener has no limit, does not say why
// it cannot bind, takes a Unix socket away from a running server, and in Debian's version stops for
// good when descriptors run out.
class Listener {
 public:
  // Takes over a connection's descriptor, and closes it in its own time.
  using Serve = std::function<void(int listener, int connection)>;

  // It allows `most` connections, or half of the process's descriptors if that is less.
  static absl::StatusOr<std::unique_ptr<Listener>> Open(const Address& address, int most);
  ~Listener();

  // With the port that was chosen, if it was left open.
  const Address& address() const { return address_; }
  uint64_t refused() const { return refused_; }

  // Connections wait until Start, and are refused after Stop.
  void Start(Serve serve);
  void Stop();

 private:
  Listener(Address address, Descriptor socket, size_t most)
      : address_(std::move(address)), socket_(std::move(socket)), most_(most) {}

  void Run(const Serve& serve);
  bool HasRoomFor(int connection);

  const Address address_;
  const Descriptor socket_;
  const size_t most_;
  std::atomic<uint64_t> refused_ = 0;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;

  // The thread's own. Nothing tells it when a connection closes, so it keeps each descriptor with
  // its inode, and at the limit looks which are still the same.
  absl::flat_hash_map<int, ino_t> connections_;
  TimePoint next_count_;
};

}  // namespace sluice
