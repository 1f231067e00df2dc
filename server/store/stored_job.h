#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "pools/task.h"
#include "server/base/units.h"
#include "sluice/v1/jobs.pb.h"

namespace sluice {

inline bool IsFinal(v1::JobState state) { return state >= v1::JOB_STATE_SUCCEEDED; }

// A job that was there for this many crashes of a server runs with no other such job, and then with
// nothing else being claimed for a while. Each kind waits in a line of its own, which no category
// can name.
inline constexpr int kCrashesOfASuspect = 3;
inline constexpr int kCrashesBeforeLastChance = 4;
inline constexpr char kSuspectsLine[] = "\tsuspects";
inline constexpr char kLastChanceLine[] = "\tlast chance";

// A job as a store keeps it.
struct StoredJob {
  // Where it waits to be claimed.
  std::string line() const {
    if (crashes < kCrashesOfASuspect) return lane;
    return crashes < kCrashesBeforeLastChance ? kSuspectsLine : kLastChanceLine;
  }
  // The same for all jobs that must keep their order. `key` must not be empty.
  std::string order_key() const;

  // These two make its id. The secret is random.
  int64_t seq = 0;
  int64_t secret = 0;
  // Rises with each transition, so that one made from an older reading is refused.
  int64_t fence = 0;
  int64_t claim = 0;  // The store's own, for a job that Claim gave.

  v1::JobState state = v1::JOB_STATE_QUEUED;
  std::string lane;  // The configured category that took it, such as `order.*`.
  std::string category;
  std::string caller;
  std::string key;
  Priority priority = Priority::kNormal;
  int attempts = 0;
  int crashes = 0;     // Of the server, since a run of this job last ended.
  int breakdowns = 0;  // Of its worker, or of its batch. After one it runs in no batch.
  WallTime created;
  WallTime time;  // When it is due, or when its state became final.
  std::optional<float> progress;
  std::string failures;  // A store::v1::Failures.
  // Packed headers and the payload. Once it has succeeded, those of the result.
  std::string headers;
  std::string body;
};

// A digest of `parts`, of which only the last may hold a NUL.
std::string DigestOf(std::initializer_list<absl::string_view> parts);

}  // namespace sluice
