#include "server/control/schedules.h"

namespace sluice {
namespace {

class ScheduledJob final : public Ticket {
 public:
  ScheduledJob(Scheduler::Done done, LogThrottle& log) : done_(std::move(done)), log_(log) {}

 private:
  void Reply() noexcept override {
    if (job.error != nullptr && log_.Allow()) {
      Log(LogLevel::kWarning, "a scheduled job did not succeed",
          {{"schedule", key}, {"id", job.id()}, {"reason", job.error->reason}});
    }
    done_(job.error == nullptr);
    delete this;
  }

  Scheduler::Done done_;
  LogThrottle& log_;
};

}  // namespace

Schedules::Schedules(Timers& timers, Dispatcher& dispatcher, ScheduleCollector& metrics,
                     GroupStore* group)
    : dispatcher_(dispatcher),
      metrics_(metrics),
      scheduler_(timers),
      shared_(group == nullptr
                  ? nullptr
                  : std::make_unique<SharedSchedules>(*group, timers, metrics,
                                                      std::bind_front(&Schedules::Offer, this))) {}

void Schedules::Offer(const std::string& name, const ScheduleConfig& config, Scheduler::Done done) {
  Ticket* ticket = new ScheduledJob(std::move(done), failure_log_);
  ticket->key = name;  // So that it waits for a run from before a reload.
  ticket->job.category = config.category;
  ticket->job.payload = config.payload;
  dispatcher_.Dispatch(*this, std::array{ticket});
}

void Schedules::Stop() { shared_ != nullptr ? shared_->Stop() : scheduler_.Shutdown(); }

void Schedules::Apply(const std::map<std::string, ScheduleConfig>& schedules) {
  if (shared_ != nullptr) return shared_->Apply(schedules);
  std::erase_if(running_, [&](const auto& entry) {
    const auto wanted = schedules.find(entry.first);
    if (wanted != schedules.end() && wanted->second == entry.second.config) return false;
    scheduler_.Cancel(entry.second.handle);
    return true;
  });
  for (const auto& [name, config] : schedules) {
    if (running_.contains(name)) continue;
    const auto handle =
        scheduler_.Add(config.cadence, std::bind_front(&Schedules::Offer, this, name, config),
                       &metrics_.ForSchedule(name));
    if (handle.ok()) running_[name] = {config, *handle};
  }
}

}  // namespace sluice
