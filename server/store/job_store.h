#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/store/stored_job.h"

namespace sluice {

struct NewJob {
  StoredJob job;  // The store sets `seq` and the times.
  Duration delay{};
  // Digests of its idempotency key with its caller and category, and of what it asks. Empty for
  // none.
  std::string idempotency;
  std::string content;
  bool is_repeat = false;  // Then `job` has the first one's id, and nothing is inserted.
};

// The first job that had an idempotency key.
struct FirstUse {
  int64_t seq = 0;
  int64_t secret = 0;
  std::string content;
};

// Changes a job, unless it has changed since it was read.
struct Transition {
  explicit Transition(StoredJob read)
      : job(std::move(read)),
        old_state(job.state),
        old_lane(job.lane),
        old_line(job.line()),
        old_time(job.time),
        old_attempts(job.attempts) {}

  StoredJob job;  // As it should become. Its headers and body are kept only if it has succeeded.
  v1::JobState old_state;
  std::string old_lane;
  std::string old_line;
  WallTime old_time;
  int old_attempts;
  bool deletes = false;
  bool applied = false;
};

struct Claim {
  std::string line;
  Priority first = Priority::kHigh;  // The others follow, going round.
  size_t most_jobs = 0;
  size_t most_bytes = 0;  // The job that passes this is the last.
};

// A job whose claim has ended with no transition.
struct Abandoned {
  StoredJob job;
  bool was_held = true;  // False if the server that claimed it never learned that it had.
};

// The little that tells whether a job has changed.
struct JobMark {
  bool operator==(const JobMark&) const = default;

  int64_t seq = 0;
  int64_t fence = 0;
  bool begun = false;
  float progress = -1;
  std::string lane;  // Only in what a server tells of its own.
};

struct StoreUse {
  int64_t unfinished_jobs = 0;
  int64_t bytes = 0;
};

struct LaneCensus {
  std::array<int64_t, v1::JobState_ARRAYSIZE> jobs{};  // Running ones may be among the queued.
  // Of the queued.
  int64_t delayed = 0;
  int64_t behind_key = 0;
  std::optional<WallTime> first_due;
};

struct JobPage {
  std::vector<StoredJob> jobs;
  int64_t next = 0;  // The `from` of the next page. 0 at the end.
};

// Keeps jobs, and knows only what has to be atomic: who has claimed a job, and whose turn it is
// under a key. What becomes of a job is decided in backlog/life_cycle.h. Every method blocks.
class JobStore {
 public:
  // When the first job of each line is due.
  using Lines = std::map<std::string, WallTime>;

  // Call the methods that change and insert jobs first, then JoinedLines, and then the rest.
  // A shared store takes its locks in that order.
  class Transaction {
   public:
    virtual absl::StatusOr<StoreUse> Use() = 0;
    // Holds until the end of the transaction. Keys that are unknown are left out.
    virtual absl::StatusOr<std::map<std::string, FirstUse>> FirstUses(
        const std::vector<std::string>& keys) = 0;
    virtual absl::Status Insert(std::span<NewJob* const> jobs) = 0;
    virtual absl::Status Apply(std::span<Transition* const> transitions) = 0;
    // Appends jobs that are due, and returns when the line's next is. None if it is empty.
    virtual absl::StatusOr<std::optional<WallTime>> Take(const Claim& claim,
                                                         std::vector<StoredJob>& jobs) = 0;
    // Apply a transition to each, in this transaction.
    virtual absl::StatusOr<std::vector<Abandoned>> TakeAbandoned() = 0;
    // Deletes some of the jobs that succeeded or were cancelled by `time`. Returns when the oldest
    // that is left did, if there is one.
    virtual absl::StatusOr<std::optional<WallTime>> Purge(WallTime time) = 0;

    // Of the jobs that have joined a line in this transaction.
    virtual absl::StatusOr<Lines> JoinedLines() { return joined_; }
    virtual absl::StatusOr<Lines> AllLines() = 0;

    // These two are for a store that is shared. The first tells the other servers which jobs this
    // one has begun. The second takes seqs in order, and leaves out the jobs that are gone.
    virtual void ShowBegun(std::span<const JobMark> /*jobs*/) {}
    virtual absl::StatusOr<std::vector<JobMark>> Marks(std::span<const int64_t> /*seqs*/) {
      return std::vector<JobMark>();
    }

   protected:
    ~Transaction() = default;
    void Joined(const std::string& line, WallTime due) {
      WallTime& first = joined_.try_emplace(line, due).first->second;
      first = std::min(first, due);
    }

   private:
    Lines joined_;
  };

  virtual ~JobStore() = default;

  // Whether other servers change it too. Nothing announces what they do.
  virtual bool is_shared() const { return false; }

  // The clock of every stored time. It does not jump with the system's, and does not block.
  virtual WallTime Now() const = 0;

  // Commits if `work` succeeds. One thread calls it. OK means that the commit is on disk, UNKNOWN
  // that it may or may not have happened, and any other error that it has not.
  virtual absl::Status Transact(absl::FunctionRef<absl::Status(Transaction&)> work) = 0;

  // Any thread may call these. A job has its headers and body only from Read, if it has succeeded.
  virtual absl::StatusOr<std::optional<StoredJob>> Read(int64_t seq) = 0;
  // Jobs past `from`, downwards or else upwards, in `state` if that is given. QUEUED takes in
  // claimed jobs, and RUNNING is those alone. It stops early so as not to take long.
  virtual absl::StatusOr<JobPage> Scan(v1::JobState state, int64_t from, bool upwards,
                                       size_t limit) = 0;
  virtual absl::StatusOr<std::map<std::string, LaneCensus>> Census() = 0;
  virtual absl::StatusOr<int64_t> Bytes() = 0;
  // Upkeep that may take a while. Call it now and then, while jobs come and go.
  virtual void Tidy() {}
};

}  // namespace sluice
