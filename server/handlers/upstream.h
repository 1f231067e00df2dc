#pragma once

#include <functional>
#include <string>

#include "absl/status/status.h"
#include "server/handlers/handler.h"

namespace sluice {

// A gRPC service that calls are forwarded to. The transport implements it and does the forwarding,
// since those calls need no thread.
class Upstream : public Handler {
 public:
  class Listener {
   public:
    virtual void OnReply(absl::string_view message) = 0;
    // The last call.
    virtual void OnEnd(absl::Status status) = 0;

   protected:
    ~Listener() = default;
  };
  using Canceller = std::function<void()>;

  // Calls a method with one request, outside any pool. It is for a transport thread, on which
  // `listener` is later called. What it returns may be used until OnEnd.
  virtual Canceller Ask(const std::string& method, const std::string& request, Duration timeout,
                        Listener& listener) = 0;

 private:
  void Run(std::span<Job* const> /*jobs*/, Deliver /*deliver*/) final {}
};

}  // namespace sluice
