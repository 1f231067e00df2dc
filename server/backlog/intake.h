#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "server/config/config.h"
#include "server/job/error.h"
#include "server/store/job_store.h"

namespace sluice {

// Jobs that are stored together or not at all.
struct Submission {
  std::vector<NewJob> jobs;
  size_t bytes = 0;
  std::optional<Error> refusal;
  // Called once, on any thread, when the jobs have their ids or there is a refusal.
  std::function<void()> done;
};

// Inserts those that pass the limits and the rules for idempotency keys, and refuses the others.
absl::Status TakeIn(JobStore::Transaction& store, std::span<Submission* const> submissions,
                    const BacklogConfig& limits);

}  // namespace sluice
