#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pools/registry.h"
#include "server/advice/recorder.h"
#include "server/api/exchange.h"
#include "server/api/gate.h"
#include "server/api/health.h"
#include "server/backlog/backlog.h"
#include "server/base/allowance.h"
#include "server/control/control.h"
#include "server/dispatch/dispatcher.h"

namespace sluice {

struct Method {
  bool has_payloads() const { return payload_field != 0 || is_batch; }

  std::string path;  // Such as /sluice.v1.JobService/Run.
  Rule rule;
  // Job traffic has threads of its own, so that no flood of it delays the other methods.
  bool carries_jobs = false;
  // The number of the request's field that holds a payload, and so may be large. 0 for none.
  int payload_field = 0;
  bool is_batch = false;  // Its request is a SubmitBatchRequest.
  // One of these is set.
  std::function<std::unique_ptr<UnaryExchange>()> open_unary;
  std::function<std::unique_ptr<StreamExchange>(StreamCall&)> open_stream;
};

// All that a transport serves. It must pass each call through `gate` before it opens an exchange.
struct Api {
  const Gate& gate;
  // For calls to any other method, which a category may forward.
  Dispatcher& dispatcher;
  Rule forwarding;
  std::vector<Method> methods;
};

// The parts of a server that methods use. They must outlive the Api.
struct Backend {
  Registry& pools;
  Dispatcher& dispatcher;
  Control& control;
  Health& health;
  const Gate& gate;
  Journal& journal;
  Recorder& recorder;
  Timers& timers;
  Backlog* backlog;          // Null with `store: none`.
  GroupStore* group;         // Null unless the store is shared.
  v1::Replica identity;      // Its id, address and start time.
  Allowance& waiters;        // Calls of WaitJob.
  Allowance& waiting_bytes;  // Of jobs that wait for room in a pool, or for the store.
  // The server's own pools, which are in no listing.
  Pool& errands;      // For methods that take a while.
  Pool& store_calls;  // For those that wait for the store.
  Pool& samplers;     // For those that watch for seconds, and must not hold up a cancel.
};

// Who asks a method that answers by returning.
struct Asker {
  const Caller& caller;
  std::stop_token stop;  // Signalled when the answer is no longer wanted.
};

Api MakeApi(const Backend& backend);

}  // namespace sluice
