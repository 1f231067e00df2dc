#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <string>

#include "pools/mutex.h"
#include "server/store/postgres.h"

namespace sluice {

// A replica's connections to its group's database. Each is made when it is first needed, and again
// after a failure. Any thread may use it.
class PostgresDatabase {
 public:
  // Each kind of work has a connection of its own, so that none waits for a slower kind.
  enum Purpose { kWriting, kReading, kGroup, kUpkeep, kPurposes };

  PostgresDatabase(std::string url, Duration lease);

  // This process among the replicas. A restart gives another.
  int64_t replica() const { return replica_; }
  Duration lease() const { return lease_; }

  // Returns what `work` does, or why there is no connection.
  auto Use(Purpose purpose, auto work) -> decltype(work(std::declval<Postgres&>())) {
    Link& link = links_[purpose];
    MutexLock lock(link.mutex);
    if (link.connection == nullptr || !link.connection->IsOpen()) {
      link.connection.reset();
      auto connection = Connect(purpose);
      if (!connection.ok()) return connection.status();
      link.connection = *std::move(connection);
    }
    return work(*link.connection);
  }

  // The database's clock, as last set. It does not block.
  WallTime Now() const { return WallTime(SteadyNow().time_since_epoch() + offset_.load()); }
  absl::Status SetClock(Postgres& connection);

  // Has the server close the connections of another replica, which frees the locks that they hold.
  static void Disconnect(Postgres& connection, int64_t replica);
  // For a shutdown: from then on nothing waits for the database.
  void GiveUpAt(TimePoint time) { deadline_ = time; }

 private:
  struct Link {
    Mutex mutex;
    std::unique_ptr<Postgres> connection ABSL_GUARDED_BY(mutex);
  };

  absl::StatusOr<std::unique_ptr<Postgres>> Connect(Purpose purpose);
  absl::StatusOr<std::unique_ptr<Postgres>> OpenSession(Purpose purpose);

  const std::string url_;
  const Duration lease_;
  const int64_t replica_;
  std::atomic<Duration> offset_;
  std::atomic<TimePoint> deadline_ = kNever;
  std::array<Link, kPurposes> links_;

  // In an outage, callers get the last failure for a moment and do not each wait for their own.
  Mutex mutex_;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  TimePoint next_try_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sluice
