#pragma once

#include <google/protobuf/message.h>

#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "pools/clock.h"
#include "pools/outcome.h"
#include "server/job/caller.h"
#include "server/job/error.h"

// The two sides of a call: what a transport offers a method, and what a method offers a transport.
// Each call belongs to one transport thread. Only the members that say so are called from others.
namespace sluice {

using google::protobuf::Message;

class Call : public Origin {
 public:
  // The first value of this name in the request's metadata.
  virtual std::optional<absl::string_view> Metadata(absl::string_view name) const = 0;
  // kNever if the caller set none.
  virtual TimePoint deadline() const = 0;

 protected:
  ~Call() = default;
};

class UnaryCall : public Call {
 public:
  // One of these is called, once, from any thread. The exchange may be destroyed before it returns.
  virtual void Succeed(const Message& response) = 0;
  virtual void Fail(const Error& error) = 0;

 protected:
  ~UnaryCall() = default;
};

// The method's side of a call with one request and one reply.
class UnaryExchange {
 public:
  virtual ~UnaryExchange() = default;

  // The transport fills this in, and then calls Start.
  virtual Message& request() = 0;
  virtual void Start(UnaryCall& call) = 0;
  // The caller has gone. The exchange must still reply.
  virtual void Cancel(Outcome /*outcome*/) {}
};

class StreamCall : public Call {
 public:
  // From any thread: have the transport look at the exchange again. It is done in two steps so
  // that the first can run under the exchange's lock, to keep the call alive, and the second after.
  virtual void PromiseWake() = 0;
  virtual void Wake() = 0;

 protected:
  ~StreamCall() = default;
};

// The method's side of a stream. The transport asks it what to do after each event.
class StreamExchange {
 public:
  virtual ~StreamExchange() = default;

  // Called after each event, once the output has been taken.
  virtual void Advance() {}
  // Returning false pushes back on the client.
  virtual bool WantsInput() = 0;
  virtual void Receive(absl::string_view message) = 0;
  virtual void EndOfInput() = 0;
  // The next serialised message, if there is one. Not called while a message is being sent.
  virtual std::optional<std::string> TakeOutput() = 0;

  // Take no more input, and end with `error` when the work in hand is answered.
  virtual void Close(Error error) = 0;
  // The caller has gone: stop the work in hand.
  virtual void Cancel(Outcome outcome) = 0;

  // From any thread: the memory of output that has not been taken.
  virtual size_t untaken_bytes() { return 0; }

  // True when there will be no more output, and no other thread will touch the exchange.
  virtual bool Finished() = 0;
  const std::optional<Error>& error() const { return error_; }

 protected:
  std::optional<Error> error_;
};

}  // namespace sluice
