#include "server/config/schedules.h"

#include "absl/strings/str_cat.h"
#include "server/base/text.h"

namespace sluice {
namespace {

void CheckCategory(Reader& reader, const Node& node, const std::string& category,
                   const Config& config) {
  if (category.empty() || IsMethodName(category) || category.size() > kMaxCategoryBytes) {
    return reader.Report(node, Quote(category) + " is not a name that a job can have");
  }
  if (config.FindCategory(category) != nullptr) return;
  reader.Report(node, absl::StrCat("there is no category ", Quote(category), "; ",
                                   SuggestKey(category, config.categories)));
}

ScheduleConfig ReadSchedule(Reader& reader, const Node& entry, const Config& config) {
  ScheduleConfig schedule;
  Cadence& cadence = schedule.cadence;
  std::optional<Duration> initial_delay;
  const auto read_category = [&](const Node& node) {
    const std::optional<std::string> category = reader.Text(node);
    if (category) CheckCategory(reader, node, schedule.category = *category, config);
  };
  const size_t problems_before = reader.problem_count();
  reader.Fields(
      entry,
      {
          {"category", read_category},
          {"payload", [&](auto& node) { Assign(schedule.payload, reader.Text(node)); }},
          {"every", [&](auto& node) { Assign(cadence.every, reader.Time(node)); }},
          {"pause_between", [&](auto& node) { Assign(cadence.pause_between, reader.Time(node)); }},
          {"initial_delay", [&](auto& node) { initial_delay = reader.Time(node); }},
      });
  cadence.initial_delay = initial_delay.value_or(std::min(cadence.every, cadence.pause_between));
  if (const absl::Status valid = cadence.Validate(); !valid.ok()) {
    reader.Report(entry, valid.message());
  }
  if (reader.problem_count() > problems_before) return schedule;
  if (schedule.category.empty()) reader.Report(entry, "category is missing; name the job to run");
  if (const CategoryConfig* category = config.FindCategory(schedule.category);
      category != nullptr && std::ssize(schedule.payload) > category->max_payload) {
    reader.Report(entry, "the payload is larger than its category's max_payload");
  }
  if (cadence.initial_delay == kForever) {
    reader.Report(
        entry,
        "say when: 'every: 10s', 'pause_between: 10s', or 'initial_delay' alone to run once");
  }
  return schedule;
}

}  // namespace

void ReadSchedules(Reader& reader, const Node& section, Config& config) {
  const std::span<const Node> entries = reader.Entries(section);
  if (!reader.CheckCount(section, entries.size(), kMaxSchedules)) return;
  for (const Node& entry : entries) {
    reader.CheckName(entry, entry.key);
    config.schedules[entry.key] = ReadSchedule(reader, entry, config);
  }
}

}  // namespace sluice
