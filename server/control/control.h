#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "pools/mutex.h"
#include "server/config/load.h"
#include "server/control/differences.h"
#include "server/control/journal.h"
#include "server/control/rollout.h"
#include "server/control/shared_settings.h"

namespace sluice {

// Owns the live configuration. Start-up and every later change go through one Commit: check all of
// it, apply it, publish it, save it. In a group it is saved first, so that of two replicas that
// change the same version one starts again. Any thread may call it. Changes block, and take turns.
class Control {
 public:
  // Who asks for a change, and on what terms.
  struct Order {
    std::string caller;
    std::string action;
    bool dry_run = false;
    std::optional<uint64_t> expected_version;
    Duration revert_after = kForever;
    std::optional<std::string> resets;  // The pattern of a Reset.
    // The pool and field of each setting that it sets. One that has that value here already may not
    // have it on a replica with another file.
    std::vector<std::pair<std::string, std::string>> named;
  };
  using Edit = absl::FunctionRef<absl::Status(Config&)>;
  using Listener = std::function<void(const Config&)>;

  // `listener` is told of each configuration as it is applied. `group` may be null.
  Control(ConfigSource source, Rollout& rollout, Journal& journal, GroupStore* group,
          Timers& timers, Listener listener);
  ~Control();

  // Applies `file` with the live changes that were saved.
  absl::Status Start(const Config& file);
  // Refuses every later change.
  void Stop() { stopped_ = true; }

  absl::StatusOr<v1::Receipt> Change(const Order& order, Edit edit);
  absl::StatusOr<v1::Receipt> Reset(Order order, const std::string& pattern);
  absl::StatusOr<v1::Receipt> Reload(const Order& order);
  // `version` is 0 for all.
  absl::StatusOr<v1::Receipt> Confirm(const std::string& caller, uint64_t version);

  // These never wait for a change.
  std::shared_ptr<const Live> live() const;
  bool is_saved() const { return shared_ != nullptr ? shared_->is_saved() : journal_.up_to_date(); }
  // False until a group's settings have first been read, which a start does not wait for.
  bool knows_settings() const { return knows_settings_; }
  uint64_t reload_failures() const { return reload_failures_; }
  bool last_reload_succeeded() const { return last_reload_succeeded_; }
  // For calls that make a change, so that they hold no network thread.
  Pool& thread() const { return *thread_; }

 private:
  // Runs `step` with the turn held, on the group's newest settings, and again if those move.
  absl::StatusOr<v1::Receipt> InTurn(absl::FunctionRef<absl::StatusOr<v1::Receipt>()> step)
      ABSL_LOCKS_EXCLUDED(turn_);
  void FollowGroup() ABSL_EXCLUSIVE_LOCKS_REQUIRED(turn_);
  absl::StatusOr<v1::Receipt> Commit(const Order& order, Live next)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(turn_);
  absl::StatusOr<v1::Receipt> ReadFile(const Order& order) ABSL_EXCLUSIVE_LOCKS_REQUIRED(turn_);
  void Publish(Live next, std::optional<v1::Change> change) ABSL_EXCLUSIVE_LOCKS_REQUIRED(turn_);
  void Revert(const v1::Change& change) ABSL_EXCLUSIVE_LOCKS_REQUIRED(turn_);
  void Tend() ABSL_LOCKS_EXCLUDED(turn_);

  const ConfigSource source_;
  Journal& journal_;
  const std::unique_ptr<SharedSettings> shared_;  // Null if there is no group.
  const Clock& clock_;
  const Listener listener_;
  std::atomic<bool> knows_settings_ = false;
  std::atomic<bool> stopped_ = false;
  std::atomic<uint64_t> reload_failures_ = 0;
  std::atomic<bool> last_reload_succeeded_ = true;

  Mutex turn_;
  Rollout& rollout_ ABSL_GUARDED_BY(turn_);
  std::shared_ptr<const Config> at_start_ ABSL_GUARDED_BY(turn_);

  mutable Mutex mutex_;
  std::shared_ptr<const Live> live_ ABSL_GUARDED_BY(mutex_) = std::make_shared<Live>();

  const std::unique_ptr<Pool> thread_;
  Timer tending_;  // For reverts that are due, for what is draining, and to follow the group.
};

}  // namespace sluice
