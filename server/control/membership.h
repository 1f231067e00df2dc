#pragma once

#include <functional>

#include "server/base/chore.h"
#include "server/base/log.h"
#include "server/control/control.h"
#include "server/store/group_store.h"

namespace sluice {

// Keeps this replica's lease, and ends those of replicas that have gone silent.
//
// It holds another's silence against it only for the time in which its own heartbeats went through.
// So after an outage of the database, or a pause of this process, each has a whole lease to return.
class Membership {
 public:
  // The first heartbeat is tried before it returns. `describe` is called for each. The replica
  // joins, and so can claim jobs, only once `control` knows which pools the group has paused.
  Membership(GroupStore& group, const Control& control, Timers& timers,
             std::function<v1::Replica()> describe);

 private:
  void Beat();

  GroupStore& group_;
  const Control& control_;
  const std::function<v1::Replica()> describe_;
  TimePoint last_beat_;
  WallTime steady_since_;
  bool is_steady_ = false;
  LogThrottle failure_log_;
  Chore beat_;  // Last, so that it is the first to be destroyed.
};

}  // namespace sluice
