#include "server/control/shared_settings.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "server/base/status_macros.h"
#include "server/job/token.h"

namespace sluice {
namespace {

// Overrides for other files are dropped when none of those has been seen for this many leases.
constexpr int kLeasesAfterARollout = 10;
constexpr size_t kFileMarkSize = 8;

std::string SettingKey(const v1::Difference& setting) {
  return absl::StrCat(setting.pool(), "\t", setting.category(), "\t", setting.field());
}

// A change keeps its time when it gets another version.
const v1::Change* FindSame(std::span<const v1::Change> changes, const v1::Change& change) {
  const auto same = std::find_if(changes.begin(), changes.end(), [&](const v1::Change& other) {
    return WallTimeOf(other.time()) == WallTimeOf(change.time());
  });
  return same == changes.end() ? nullptr : &*same;
}

std::set<std::string> Texts(const auto& differences) {
  std::set<std::string> texts;
  for (const v1::Difference& difference : differences) texts.insert(Describe(difference));
  return texts;
}

}  // namespace

std::string FileMark(const Config& file) {
  std::string text = absl::StrCat(file.processors, " ", file.max_threads.value_or(0), "\n");
  for (const v1::Difference& setting : Compare(Config(), file))
    absl::StrAppend(&text, Describe(setting), "\n");
  return Hex(Sha256(text)).substr(0, kFileMarkSize);
}

void SharedSettings::Step::ApplyTo(Settings& settings) const {
  Unconfirmed unconfirmed;
  for (const v1::Change& pending : settings.unconfirmed()) {
    const v1::Change* kept = FindSame(unconfirmed_before, pending) == nullptr
                                 ? &pending
                                 : FindSame(unconfirmed_after, pending);
    if (kept != nullptr) unconfirmed.emplace_back(*kept).set_version(pending.version());
  }
  // A revert of what another replica has since reverted or confirmed.
  if (change.caller() == kServerCaller && !resets &&
      std::ssize(unconfirmed) == settings.unconfirmed_size())
    return;
  settings.set_version(settings.version() + 1);
  if (change.has_revert_time()) unconfirmed.emplace_back(change).set_version(settings.version());
  settings.mutable_unconfirmed()->Assign(unconfirmed.begin(), unconfirmed.end());

  std::map<std::string, v1::Difference> by_setting;
  auto& also_for = *settings.mutable_also_for();
  for (const v1::Difference& setting : settings.overrides()) {
    if (resets && Concerns(setting, *resets)) {
      also_for.erase(SettingKey(setting));
    } else {
      by_setting[SettingKey(setting)] = setting;
    }
  }
  for (const v1::Difference& setting : overrides) {
    const std::string key = SettingKey(setting);
    by_setting[key] = setting;
    also_for[key].mutable_files()->Assign(other_files.begin(), other_files.end());
    if (!other_files.empty()) continue;
    also_for.erase(key);
    if (setting.before() == setting.after()) by_setting.erase(key);
  }
  settings.clear_overrides();
  for (const auto& [key, setting] : by_setting) *settings.add_overrides() = setting;
}

SharedSettings::Settings SharedSettings::Fold(std::vector<v1::Change>& changes) const {
  Settings settings = stored_;
  for (const Step& step : waiting_) {
    const uint64_t before = settings.version();
    step.ApplyTo(settings);
    if (settings.version() != before)
      changes.emplace_back(step.change).set_version(settings.version());
  }
  return settings;
}

Live SharedSettings::For(std::shared_ptr<const Config> file) const {
  std::vector<v1::Change> changes;
  const Settings settings = Fold(changes);
  const std::string mark = FileMark(*file);
  Differences overrides(settings.overrides().begin(), settings.overrides().end());
  for (v1::Difference& setting : overrides) {
    const auto others = settings.also_for().find(SettingKey(setting));
    if (others != settings.also_for().end() &&
        std::count(others->second.files().begin(), others->second.files().end(), mark) > 0) {
      setting.set_before(ValueIn(*file, setting));
    }
  }
  Live live{.version = settings.version(),
            .config = std::make_shared<Config>(Merge(*file, overrides)),
            .unconfirmed = {settings.unconfirmed().begin(), settings.unconfirmed().end()}};
  live.file = std::move(file);
  ReleaseChanged(*live.config, live.unconfirmed);
  return live;
}

bool SharedSettings::CatchUp(const Live& live) {
  const uint64_t known = stored_.version();
  const auto news = group_.ReadSettings(is_followed_ ? std::optional(known) : std::nullopt, known);
  if (!news.ok()) return failure_ = news.status(), false;
  if (!*news && waiting_.empty()) return EndRollout(live), false;
  std::vector<v1::Change> history;
  if (*news) {
    stored_ = (*news)->settings;
    history = (*news)->history;
  }
  // Their reply was lost.
  std::erase_if(waiting_,
                [&](const Step& step) { return FindSame(history, step.change) != nullptr; });
  Fold(history);
  journal_.Rewrite(std::min(known, stored_.version()), history);
  Write().IgnoreError();
  return is_followed_ = true;
}

void SharedSettings::CannotFollow(const absl::Status& cause) {
  is_followed_ = false;
  if (log_.Allow()) {
    Log(LogLevel::kWarning, "cannot yet follow the group's settings", {{"cause", cause.message()}});
  }
}

absl::Status SharedSettings::Write() {
  std::vector<v1::Change> changes;
  Settings settings = Fold(changes);
  failure_ = changes.empty() ? absl::OkStatus()
                             : group_.WriteSettings(stored_.version(), settings, changes);
  saved_ = failure_.ok();
  SLUICE_RETURN_IF_ERROR(failure_);
  stored_ = std::move(settings);
  waiting_.clear();
  is_followed_ = false;
  return absl::OkStatus();
}

absl::Status SharedSettings::Propose(const v1::Change& change,
                                     const std::optional<std::string>& resets, const Live& before,
                                     const Live& after) {
  if (waiting_.size() >= kMostChangesKept) {
    return absl::UnavailableError(
        absl::StrCat(kMostChangesKept, " changes wait for the database, which is the limit"));
  }
  Step step{change, resets, {}, {}, before.unconfirmed, after.unconfirmed};
  if (before.file == after.file && !resets) {
    step.other_files = OtherFiles(before);
    for (const v1::Difference& setting : change.differences()) {
      step.overrides.emplace_back(setting).set_before(ValueIn(*after.file, setting));
    }
  }
  waiting_.push_back(std::move(step));
  if (!absl::IsAborted(Write())) return absl::OkStatus();
  waiting_.pop_back();
  saved_ = waiting_.empty();
  return failure_;
}

std::set<std::string> SharedSettings::OtherFiles(const Live& live) {
  std::set<std::string> others = files_ = group_.Files().value_or(files_);
  others.erase(live.file_mark);
  return others;
}

absl::Status SharedSettings::WhyNotSaved() const {
  if (waiting_.empty()) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat(
      "it applies to this replica alone until the database is back: ", failure_.message()));
}

// Or a value that the file has left would bring back an old override, should it ever return.
void SharedSettings::EndRollout(const Live& live) {
  const TimePoint now = SteadyNow();
  const std::set<std::string> in_force = Texts(live.overrides);
  const bool is_plain = stored_.also_for().empty() && Texts(stored_.overrides()) == in_force &&
                        stored_.unconfirmed_size() == std::ssize(live.unconfirmed);
  if (is_plain || group_.Files().value_or(std::set<std::string>()).size() != 1) {
    rollout_ends_ = kNever;
    return;
  }
  rollout_ends_ = std::min(rollout_ends_, now + kLeasesAfterARollout * group_.lease());
  if (now < rollout_ends_) return;
  Step step{.resets = "",
            .overrides = live.overrides,
            .unconfirmed_before = {stored_.unconfirmed().begin(), stored_.unconfirmed().end()},
            .unconfirmed_after = live.unconfirmed};
  ToProto(group_.Now(), step.change.mutable_time());
  step.change.set_caller(kServerCaller);
  step.change.set_action("forget other files");
  step.change.set_version(stored_.version() + 1);
  Settings settings = stored_;
  step.ApplyTo(settings);
  group_.WriteSettings(stored_.version(), settings, {&step.change, 1}).IgnoreError();
}

}  // namespace sluice
