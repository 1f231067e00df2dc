#include "server/handlers/worker.h"

#include <algorithm>

#include "server/base/status_macros.h"
#include "server/handlers/hand_off.h"
#include "server/handlers/worker_keeper.h"

namespace sluice {
namespace {

// Reading a worker's CPU time and memory takes as long as a short job does.
constexpr Duration kMeasureInterval = std::chrono::milliseconds(1);

constexpr Duration kRapidHandOff = std::chrono::microseconds(150);

class Workers final : public Handler {
 public:
  Workers(const std::string& name, const CategoryConfig& category, Watchdog& watchdog, Bell bell,
          const std::stop_token& abort)
      : config_(std::get<WorkerConfig>(category.handler)),
        terms_{name, category.timeout, abort},
        // A result that is somewhat too large fails its own job, and spares the worker.
        keeper_(name, config_, category.max_payload + kPayloadHeadroom, watchdog, std::move(bell),
                abort) {}

  void Follow(const PoolOptions& pool) override { keeper_.Follow(pool.concurrency(), pool.nice); }
  bool is_warm() const override { return keeper_.is_warm(); }

  void Run(std::span<Job* const> jobs, Deliver deliver) override {
    const auto wanted = [&] {
      return std::any_of(jobs.begin(), jobs.end(),
                         [](Job* job) { return !job->stop_token().stop_requested(); });
    };
    WorkerKeeper::Failure failure;
    while (WorkerKeeper::Worker* worker = keeper_.Borrow(wanted, failure)) {
      Job* last = HandOff(terms_, *worker->process, jobs, deliver).Run();
      const TimePoint now = Clock::Steady().Now();
      const bool spent = worker->process->has_ended() || Measure(*worker, *last, now);
      keeper_.GiveBack(*worker, now, spent);
      if (last != nullptr) return;
      if (!wanted()) break;
    }
    for (Job* job : jobs) {
      job->Fail(failure.cause, failure.last_words);
      job->error->blame = Error::Blame::kNotBegun;
    }
  }

 private:
  // Charges the worker's CPU time to `job`. True if the worker is due to be replaced.
  bool Measure(WorkerKeeper::Worker& worker, Job& job, TimePoint now) const {
    WorkerProcess& process = *worker.process;
    const bool worn =
        config_.max_jobs && process.jobs() >= static_cast<uint64_t>(*config_.max_jobs);
    ++worker.hand_offs;
    if (!worn && now < worker.measured + kMeasureInterval) return false;
    process.SetPolite(now - worker.measured < std::exchange(worker.hand_offs, 0) * kRapidHandOff);
    worker.measured = now;
    job.child_cpu_time = process.TakeCpuTime();
    const bool bloated = config_.max_memory && process.ResidentBytes() > *config_.max_memory;
    if (bloated && terms_.stray_log.Allow()) {
      Log(LogLevel::kInfo, "replacing a worker that is past max_memory",
          {{"category", terms_.category}});
    }
    return worn || bloated;
  }

  const WorkerConfig config_;
  const HandOff::Terms terms_;
  WorkerKeeper keeper_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Handler>> MakeWorkers(const std::string& name,
                                                     const CategoryConfig& category,
                                                     Watchdog& watchdog,
                                                     const std::stop_token& abort) {
  SLUICE_ASSIGN_OR_RETURN(bell, Bell::Open());
  return std::make_unique<Workers>(name, category, watchdog, std::move(bell), abort);
}

}  // namespace sluice
