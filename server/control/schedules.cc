#include "server/control/schedules.h"

namespace sluice {
namespace {

class ScheduledJob final : public Ticket {
 public:
  ScheduledJob(Scheduler::Done done, std::shared_ptr<LogThrottle> log)
      : done_(std::move(done)), log_(std::move(log)) {}

 private:
  void Reply() noexcept override {
    if (job.error != nullptr && log_->Allow()) {
      Log(LogLevel::kWarning, "a scheduled job did not succeed",
          {{"schedule", key}, {"id", job.id()}, {"reason", job.error->reason}});
    }
    done_(job.error == nullptr);
    delete this;
  }

  Scheduler::Done done_;
  const std::shared_ptr<LogThrottle> log_;
};

}  // namespace

void Schedules::Apply(const std::map<std::string, ScheduleConfig>& schedules) {
  std::erase_if(running_, [&](const auto& entry) {
    const auto wanted = schedules.find(entry.first);
    if (wanted != schedules.end() && wanted->second == entry.second.config) return false;
    scheduler_.Cancel(entry.second.handle);
    return true;
  });
  for (const auto& [name, config] : schedules) {
    if (running_.contains(name)) continue;
    auto start = [this, name = name, config = config,
                  log = std::make_shared<LogThrottle>()](Scheduler::Done done) {
      Ticket* ticket = new ScheduledJob(std::move(done), log);
      ticket->key = name;  // So that it waits for a run from before a reload.
      ticket->job.category = config.category;
      ticket->job.payload = config.payload;
      dispatcher_.Dispatch(*this, std::array{ticket});
    };
    const auto handle =
        scheduler_.Add(config.cadence, std::move(start), &metrics_.ForSchedule(name));
    if (handle.ok()) running_[name] = {config, *handle};
  }
}

}  // namespace sluice
