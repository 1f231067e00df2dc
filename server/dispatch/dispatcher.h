#pragma once

#include <memory>
#include <span>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "pools/mutex.h"
#include "server/dispatch/routes.h"
#include "server/dispatch/ticket.h"

namespace sluice {

// The one path from any way in to a pool. Any thread may use it, and it never blocks.
class Dispatcher {
 public:
  std::shared_ptr<const Routes> routes() const;
  void Publish(std::shared_ptr<const Routes> routes);

  // Routes each job and offers it to its pool. Every ticket gets one Reply, perhaps before this
  // returns: a bad request or a full pool is answered in the same way as a result.
  void Dispatch(const Origin& origin, std::span<Ticket* const> tickets);

  // As Dispatch, but jobs wait for room in a full pool. `entered` is called once, on any thread,
  // when none of them is waiting for room any longer.
  void DispatchWhenRoom(const Origin& origin, std::span<Ticket* const> tickets,
                        absl::AnyInvocable<void()> entered);

 private:
  using Offer = absl::FunctionRef<void(Pool&, std::span<Task* const>)>;

  // Calls `offer` with the jobs that go to the same pool.
  void RouteAll(const Origin& origin, std::span<Ticket* const> tickets, Offer offer) const;

  mutable Mutex mutex_;
  std::shared_ptr<const Routes> routes_ ABSL_GUARDED_BY(mutex_) = std::make_shared<Routes>();
};

}  // namespace sluice
