#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "pools/mutex.h"
#include "pools/pool.h"
#include "server/store/settings_store.h"

namespace sluice {

// Remembers the live settings and their history, and keeps the store up to date with them.
// Any thread may use it.
//
// A store that fails or hangs holds up no change for long: the journal writes on a thread of its
// own, and tries again until it succeeds.
class Journal {
 public:
  // With a null `store`, nothing is saved.
  Journal(SettingsStore* store, Timers& timers);
  ~Journal();

  // Call it first, once.
  absl::StatusOr<store::v1::LiveSettings> Load();
  void Record(store::v1::LiveSettings settings, std::optional<v1::Change> change);
  // For a group's history, which is saved elsewhere: these take the place of all after `version`.
  void Rewrite(uint64_t version, std::span<const v1::Change> changes);
  // OK if all that has been recorded is on disk. It waits a moment for that.
  absl::Status AwaitSaved();
  // False while a store lacks something. It never waits.
  bool up_to_date() const;

  // Newest first, from the one before `before_version`, or from the newest if that is 0.
  v1::ListChangesResponse List(uint64_t before_version, size_t limit) const;

 private:
  absl::Status Save() ABSL_LOCKS_EXCLUDED(mutex_);

  SettingsStore* const store_;
  const Clock& clock_;

  mutable Mutex mutex_;
  store::v1::LiveSettings settings_ ABSL_GUARDED_BY(mutex_);
  std::deque<v1::Change> history_ ABSL_GUARDED_BY(mutex_);
  uint64_t records_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t saved_records_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t saved_version_ ABSL_GUARDED_BY(mutex_) = 0;

  const std::unique_ptr<Pool> writer_;
  Timer retry_;
};

}  // namespace sluice
