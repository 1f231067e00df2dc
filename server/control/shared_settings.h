#pragma once

#include <atomic>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/base/log.h"
#include "server/control/journal.h"
#include "server/control/live.h"
#include "server/store/group_store.h"

namespace sluice {

// The same for files with which the same overrides give the same pools.
std::string FileMark(const Config& file);

// The live settings of a group of replicas, whose files may differ. One thread at a time.
//
// The store has one override for each setting. A replica applies those that were made on its
// file's value, or while its file was in use, and leaves the rest alone. So its settings follow
// from its file and the store, and all replicas with one file agree. Changes that cannot be stored
// wait here, and go on top of whatever the group has done meanwhile.
class SharedSettings {
 public:
  SharedSettings(GroupStore& group, Journal& journal) : group_(group), journal_(journal) {}

  // Reads the store, and writes what waits. True if `For` may now give something else than `live`.
  bool CatchUp(const Live& live);
  Live For(std::shared_ptr<const Config> file) const;
  // The next CatchUp returns true again.
  void CannotFollow(const absl::Status& cause);

  // ABORTED if the group's settings have moved since CatchUp. Otherwise the change is stored, or
  // waits. `resets` is a pattern for the pools whose overrides it drops.
  absl::Status Propose(const v1::Change& change, const std::optional<std::string>& resets,
                       const Live& before, const Live& after);
  // The marks of those that are in use in the group.
  std::set<std::string> OtherFiles(const Live& live);
  absl::Status WhyNotSaved() const;
  // From any thread.
  bool is_saved() const { return saved_; }

 private:
  using Settings = store::v1::LiveSettings;

  // A change, in a form that can go on top of any settings.
  struct Step {
    void ApplyTo(Settings& settings) const;

    v1::Change change;
    std::optional<std::string> resets;
    Differences overrides;
    std::set<std::string> other_files;
    Unconfirmed unconfirmed_before;
    Unconfirmed unconfirmed_after;
  };

  // What is stored, with what waits on top. Those changes get the versions that they would have.
  Settings Fold(std::vector<v1::Change>& changes) const;
  absl::Status Write();
  void EndRollout(const Live& live);

  GroupStore& group_;
  Journal& journal_;
  Settings stored_;
  bool is_followed_ = false;
  std::set<std::string> files_;
  std::vector<Step> waiting_;
  absl::Status failure_;
  std::atomic<bool> saved_ = true;
  TimePoint rollout_ends_ = kNever;
  LogThrottle log_;
};

}  // namespace sluice
