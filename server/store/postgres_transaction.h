#pragma once

#include <map>
#include <string>
#include <vector>

#include "server/store/postgres_lines.h"

namespace sluice {

// The claims that this replica knows that it has. One that is in the database and not here was made
// by a commit whose reply was lost.
struct OwnClaims {
  int64_t replica = 0;
  int64_t last_id = 0;
  std::map<int64_t, int64_t> open;  // How many jobs are left in each.
};

// The statements of one transaction on jobs. Each takes all its jobs at once, as arrays.
class PostgresTransaction final : public JobStore::Transaction {
 public:
  PostgresTransaction(Postgres& database, WallTime now, OwnClaims& claims)
      : database_(database), now_(now), claims_(claims) {}

  absl::StatusOr<StoreUse> Use() override;
  absl::StatusOr<std::map<std::string, FirstUse>> FirstUses(
      const std::vector<std::string>& keys) override;
  absl::Status Insert(std::span<NewJob* const> jobs) override;
  absl::Status Apply(std::span<Transition* const> transitions) override;
  absl::StatusOr<std::optional<WallTime>> Take(const Claim& claim,
                                               std::vector<StoredJob>& jobs) override;
  absl::StatusOr<std::vector<Abandoned>> TakeAbandoned() override;
  absl::StatusOr<std::optional<WallTime>> Purge(WallTime time) override;
  absl::StatusOr<JobStore::Lines> AllLines() override;
  absl::StatusOr<JobStore::Lines> JoinedLines() override { return lines_.Settle(); }
  void ShowBegun(std::span<const JobMark> jobs) override;
  absl::StatusOr<std::vector<JobMark>> Marks(std::span<const int64_t> seqs) override;

  // Writes what has been gathered. Call it last.
  absl::Status Finish();
  // Once the commit is known to have happened. Returns how many jobs it claimed.
  int64_t OnCommit();

 private:
  absl::Status Update(const std::vector<Transition*>& transitions);
  absl::StatusOr<Postgres::Rows> Delete(const char* sql, const std::vector<Parameter>& parameters);

  Postgres& database_;
  const WallTime now_;
  OwnClaims& claims_;
  Tally tally_;
  PostgresLines lines_{database_, tally_};
  std::map<int64_t, int64_t> new_claims_;
  int64_t more_bytes_ = 0;
  bool must_sync_ = false;
};

}  // namespace sluice
