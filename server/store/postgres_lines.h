#pragma once

#include <string>
#include <vector>

#include "server/store/postgres_rows.h"
#include "server/store/tally.h"

namespace sluice {

// The moves of one transaction's jobs into and out of lines, and under their keys. They are
// gathered and made together, so that the locks on keys are taken once and in order.
//
// A job that is cancelled while a replica has it may take a while to stop. Its row in `keyed` then
// stays, with the seq negated and the fence of that claim, and holds the key until that replica
// reports or is taken over.
class PostgresLines {
 public:
  PostgresLines(Postgres& database, Tally& tally) : database_(database), tally_(tally) {}

  // Puts a job in its line, or else at the back of those that wait for its key.
  void Admit(const StoredJob& job);
  // For each transition, applied or not.
  void Follow(const Transition& transition);
  // For a packed claim whose replica will report nothing more.
  absl::Status FreeKeysOf(absl::string_view claim);

  // Makes the moves, and returns when the first of those that joined each line is due.
  absl::StatusOr<JobStore::Lines> Settle();

 private:
  struct Place {
    std::string line;
    Priority priority;
    WallTime due;
    int64_t seq;
    int64_t fence = 0;  // Of one that leaves.
  };

  void Enqueue(const StoredJob& job) {
    joining_.push_back({job.line(), job.priority, job.time, job.seq});
  }
  static std::vector<Parameter> Columns(const std::vector<Place>& places);
  absl::Status Leave();
  absl::Status PassKeysOn();

  Postgres& database_;
  Tally& tally_;
  std::vector<Place> joining_;
  std::vector<Place> leaving_;
  std::vector<std::pair<int64_t, std::string>> wanting_key_;  // Seq and key.
  std::map<int64_t, std::string> freeing_key_;                // Seq and lane.
  std::vector<int64_t> stopped_;  // Seq and fence, in turn, of cancelled jobs that may hold a key.
  std::vector<std::string> keys_;
};

}  // namespace sluice
