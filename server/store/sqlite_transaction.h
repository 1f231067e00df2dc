#pragma once

#include <map>
#include <string>
#include <vector>

#include "server/store/job_store.h"
#include "server/store/sqlite.h"
#include "server/store/tally.h"

namespace sluice {

// The statements of one transaction on jobs. It keeps nothing that a rollback would outdate.
class SqliteTransaction final : public JobStore::Transaction {
 public:
  // `last_seq` only rises, so that no two jobs share one while the server runs.
  SqliteTransaction(Sqlite& database, WallTime now, int64_t& last_seq)
      : database_(database), now_(now), last_seq_(last_seq) {}

  absl::StatusOr<StoreUse> Use() override;
  absl::StatusOr<std::map<std::string, FirstUse>> FirstUses(
      const std::vector<std::string>& keys) override;
  absl::Status Insert(std::span<NewJob* const> jobs) override;
  absl::Status Apply(std::span<Transition* const> transitions) override;
  absl::StatusOr<std::optional<WallTime>> Take(const Claim& claim,
                                               std::vector<StoredJob>& jobs) override;
  // The database has one owner, so every claim that it finds at its start has ended.
  absl::StatusOr<std::vector<Abandoned>> TakeAbandoned() override;
  absl::StatusOr<std::optional<WallTime>> Purge(WallTime time) override;
  absl::StatusOr<JobStore::Lines> AllLines() override;

  // Writes what has been gathered. Call it last.
  absl::Status Finish();

 private:
  absl::Status Write(Transition& transition);
  absl::Status Move(const Transition& transition);
  absl::Status Admit(const StoredJob& job);
  absl::Status Enqueue(const StoredJob& job);
  absl::Status PassKeyOn(const StoredJob& job);
  absl::Status Delete(int64_t seq);

  Sqlite& database_;
  const WallTime now_;
  int64_t& last_seq_;
  Tally tally_;
};

}  // namespace sluice
