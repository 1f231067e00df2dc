#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "server/store/postgres_database.h"
#include "server/store/settings_store.h"

namespace sluice {

// What the replicas of a group share besides jobs: who they are, their live settings, and the
// ticks of their schedules. Any thread may use it, and each method blocks.
class GroupStore {
 public:
  struct Tick {
    WallTime due;
    int64_t runner = 0;  // The live replica that has a run under way, or 0.
  };

  explicit GroupStore(PostgresDatabase& database) : database_(database) {}
  // Leaves the group.
  ~GroupStore();

  int64_t replica() const { return database_.replica(); }
  Duration lease() const { return database_.lease(); }
  // How many replicas there were at the last Renew. It does not block.
  int size() const { return size_; }
  WallTime Now() const { return database_.Now(); }

  // Renews this replica's lease, or joins the group.
  absl::Status Renew(const v1::Replica& status);
  // Ends the lease of each replica that has been silent for all of it since `since`.
  absl::StatusOr<std::vector<v1::Replica>> Expel(WallTime since);
  // Oldest first.
  absl::StatusOr<std::vector<v1::Replica>> Replicas();
  // The `file` of each.
  absl::StatusOr<std::set<std::string>> Files();

  // None if `version` is the one that stands. The history is of the changes after `since`.
  absl::StatusOr<std::optional<SettingsStore::Contents>> ReadSettings(
      std::optional<uint64_t> version, uint64_t since);
  // ABORTED unless `old_version` stands.
  absl::Status WriteSettings(uint64_t old_version, const store::v1::LiveSettings& settings,
                             std::span<const v1::Change> changes);

  // A schedule that is new is due at `first`, and so is one that runs once and has not run since
  // the group was last empty. Another that recurs becomes due by `latest`.
  absl::Status AddSchedule(const std::string& name, WallTime first, WallTime latest);
  absl::StatusOr<std::map<std::string, Tick>> Ticks();
  // False if the schedule no longer stands as `from`.
  absl::StatusOr<bool> MoveTick(const std::string& name, const Tick& from, const Tick& to);

 private:
  absl::StatusOr<Postgres::Rows> Query(const char* sql,
                                       const std::vector<Parameter>& parameters = {});

  PostgresDatabase& database_;
  const WallTime start_ = Now();
  std::atomic<int> size_ = 1;
};

}  // namespace sluice
