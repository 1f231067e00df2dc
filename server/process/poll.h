#pragma once

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <climits>
#include <span>

#include "absl/status/statusor.h"
#include "pools/clock.h"
#include "server/base/descriptor.h"
#include "server/base/text.h"

namespace sluice {

// Waits for one of `events`, or until `time`. A signal may end it sooner.
inline void PollUntil(std::span<pollfd> events, TimePoint time) {
  const Duration left = std::max(Duration::zero(), time - Clock::Steady().Now());
  const int64_t milliseconds =
      time == kNever ? -1 : std::chrono::ceil<std::chrono::milliseconds>(left).count();
  poll(events.data(), events.size(), static_cast<int>(std::min<int64_t>(milliseconds, INT_MAX)));
}

// Lets another thread end a PollUntil.
class Bell {
 public:
  static absl::StatusOr<Bell> Open() {
    Bell bell;
    bell.descriptor_ = Descriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (bell.descriptor_.is_open()) return bell;
    return absl::UnknownError("cannot open an eventfd: " + ErrnoText(errno));
  }

  // Readable from Ring until Silence.
  int descriptor() const { return descriptor_.get(); }
  void Ring() const { eventfd_write(descriptor(), 1); }
  void Silence() const {
    eventfd_t rings = 0;
    eventfd_read(descriptor(), &rings);
  }

 private:
  Descriptor descriptor_;
};

}  // namespace sluice
