#include "server/dispatch/dispatcher.h"

#include <algorithm>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/hash/hash.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/base/text.h"
#include "server/dispatch/checks.h"

namespace sluice {
namespace {

// What a waiting job holds beside its own text: the ticket, and its share of the transport.
constexpr size_t kJobOverheadBytes = 512;
constexpr size_t kHeaderOverheadBytes = sizeof(Headers::value_type);

// Callers with no name are told apart by their hosts. On this machine they all have one host, so
// there it is the connection that counts.
uint64_t LaneOf(const Origin& origin) {
  if (origin.caller().name != kAnonymous) return absl::HashOf(origin.caller().name) | 1;
  std::string peer = origin.peer();
  const bool local = absl::StartsWith(peer, "ipv4:127.") || absl::StartsWith(peer, "ipv6:[::1]") ||
                     absl::StartsWith(peer, "ipv6:%5B::1%5D");
  if (!local) peer = peer.substr(0, peer.rfind(':'));
  return absl::HashOf(peer, true) | 1;
}

void SetTerms(Ticket& ticket, const Route& route, const Caller& caller) {
  const Job& job = ticket.job;
  size_t bytes = kJobOverheadBytes + job.category.size() + job.payload.size() + ticket.key.size();
  for (const auto& [name, value] : job.headers) {
    bytes += kHeaderOverheadBytes + name.size() + value.size();
  }
  ticket.terms.bytes = static_cast<uint32_t>(bytes);
  ticket.terms.id = job.serial;
  ticket.terms.forced = route.config.force;
  ticket.terms.timeout = route.config.timeout;
  if (route.batcher.most > 1 && !ticket.runs_alone) ticket.terms.batcher = &route.batcher;
  // Two keys with one hash would only take turns that they did not need to.
  if (!ticket.key.empty()) {
    ticket.terms.key = absl::HashOf(job.category, caller.name, ticket.key) | 1;
  }
}

}  // namespace

std::shared_ptr<const Routes> Dispatcher::routes() const {
  MutexLock lock(mutex_);
  return routes_;
}

void Dispatcher::Publish(std::shared_ptr<const Routes> routes) {
  MutexLock lock(mutex_);
  routes_.swap(routes);  // The old table is destroyed after the lock is released.
}

void Dispatcher::Dispatch(const Origin& origin, std::span<Ticket* const> tickets) {
  RouteAll(origin, tickets, [](Pool& pool, std::span<Task* const> tasks) { pool.Submit(tasks); });
}

void Dispatcher::DispatchWhenRoom(const Origin& origin, std::span<Ticket* const> tickets,
                                  absl::AnyInvocable<void()> entered) {
  // Each pool holds a share until its jobs are in. The last to let go calls `entered`.
  const std::shared_ptr<void> waiting(nullptr,
                                      [entered = std::move(entered)](void*) mutable { entered(); });
  RouteAll(origin, tickets, [&](Pool& pool, std::span<Task* const> tasks) {
    pool.SubmitWhenRoom(tasks, [share = waiting]() mutable { share.reset(); });
  });
}

void Dispatcher::RouteAll(const Origin& origin, std::span<Ticket* const> tickets,
                          Offer offer) const {
  const std::shared_ptr<const Routes> table = routes();
  uint64_t serial = Job::TakeSerials(tickets.size());
  absl::InlinedVector<Task*, 1> routed;
  routed.reserve(tickets.size());
  const Caller& caller = origin.caller();
  uint64_t lane = 0;
  bool is_mixed = false;

  for (Ticket* ticket : tickets) {
    Job& job = ticket->job;
    job.serial = serial++;
    const Ticket* neighbour = routed.empty() ? nullptr : static_cast<Ticket*>(routed.back());
    const bool is_alike = neighbour != nullptr && neighbour->job.category == job.category;
    std::shared_ptr<const Route> route = is_alike ? neighbour->route_ : table->Match(job.category);
    job.error = CheckJob(job, ticket->key, ticket->terms.threadless, route.get(), caller);
    if (job.error != nullptr) {
      ticket->Reply();
      continue;
    }
    is_mixed = is_mixed || (neighbour != nullptr && !is_alike);
    SetTerms(*ticket, *route, caller);
    if (lane == 0 && !is_alike && route->pool.is_fair()) lane = LaneOf(origin);
    ticket->terms.lane = lane;
    ticket->caller_ = &caller;
    ticket->route_ = std::move(route);
    routed.push_back(ticket);
  }

  // Each pool gets its jobs at once, which takes one turn of its lock and wakes one thread.
  const auto pool_of = [](const Task* task) {
    return &static_cast<const Ticket*>(task)->route_->pool;
  };
  if (is_mixed) {
    std::stable_sort(routed.begin(), routed.end(), [&](const Task* a, const Task* b) {
      return std::less()(pool_of(a), pool_of(b));
    });
  }
  for (std::span<Task* const> rest = routed; !rest.empty();) {
    Pool* pool = pool_of(rest.front());
    size_t count = is_mixed ? 1 : rest.size();
    while (count < rest.size() && pool_of(rest[count]) == pool) ++count;
    offer(*pool, rest.first(count));
    rest = rest.subspan(count);
  }
}

}  // namespace sluice
