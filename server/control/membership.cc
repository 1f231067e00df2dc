#include "server/control/membership.h"

#include <algorithm>

namespace sluice {

Membership::Membership(GroupStore& group, const Control& control, Timers& timers,
                       std::function<v1::Replica()> describe)
    : group_(group),
      control_(control),
      describe_(std::move(describe)),
      beat_("heartbeat", timers, [this] { Beat(); }) {
  Beat();
}

void Membership::Beat() {
  const Duration interval = std::min<Duration>(group_.lease() / 8, std::chrono::seconds(1));
  if (!control_.knows_settings()) return beat_.DoWithin(interval);
  const absl::Status renewed = group_.Renew(describe_());
  const TimePoint now = SteadyNow();
  if (!is_steady_ || now - last_beat_ > group_.lease() / 2) steady_since_ = group_.Now();
  last_beat_ = now;
  const auto expelled = renewed.ok() ? group_.Expel(steady_since_) : renewed;
  is_steady_ = expelled.ok();
  if (is_steady_) {
    for (const v1::Replica& replica : *expelled) {
      Log(LogLevel::kWarning, "a replica's lease has ended",
          {{"id", replica.id()}, {"name", replica.name()}});
    }
  } else if (failure_log_.Allow()) {
    Log(LogLevel::kError, "cannot renew the lease", {{"cause", expelled.status().message()}});
  }
  beat_.DoWithin(interval);
}

}  // namespace sluice
