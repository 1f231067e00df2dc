#include "server/control/schedules.h"

namespace sluice {
namespace {

class ScheduledJob final : public Ticket {
 public:
  explicit ScheduledJob(Scheduler::Done done) : done_(std::move(done)) {}

 private:
  void Reply() noexcept override {
    done_(job.error == nullptr);
    delete this;
  }

  Scheduler::Done done_;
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
    auto start = [this, config = config](Scheduler::Done done) {
      Ticket* ticket = new ScheduledJob(std::move(done));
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
