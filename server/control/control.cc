#include "server/control/control.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/base/log.h"
#include "server/base/own_pool.h"
#include "server/base/status_macros.h"
#include "server/base/units.h"
#include "server/control/edits.h"

namespace sluice {
namespace {

constexpr Duration kSweepInterval = std::chrono::milliseconds(100);
// Reverts are due by the wall clock, so that they survive a restart, and that clock can jump.
constexpr Duration kRevertCheckInterval = std::chrono::seconds(1);
constexpr Duration kGroupCheckInterval = std::chrono::milliseconds(200);
constexpr int kMostTriesInAGroup = 50;
constexpr size_t kMostUnconfirmed = 100;
constexpr size_t kMostDifferencesLogged = 20;

WallTime WallNow() { return std::chrono::system_clock::now(); }

v1::Change Entry(const Control::Order& order, const Differences& differences, uint64_t version) {
  v1::Change change;
  change.set_version(version);
  ToProto(WallNow(), change.mutable_time());
  change.set_caller(order.caller);
  change.set_action(order.action);
  change.mutable_differences()->Assign(differences.begin(), differences.end());
  if (order.revert_after != kForever && !differences.empty()) {
    ToProto(WallNow() + order.revert_after, change.mutable_revert_time());
  }
  return change;
}

void AddUnchanged(const Control::Order& order, const Config& config, Differences& differences) {
  for (const auto& [pool, field] : order.named) {
    v1::Difference setting;
    setting.set_pool(pool);
    setting.set_field(field);
    setting.set_after(ValueIn(config, setting));
    setting.set_before(setting.after());
    const bool is_listed =
        std::any_of(differences.begin(), differences.end(), [&](const auto& other) {
          return other.pool() == setting.pool() && other.field() == setting.field();
        });
    if (!is_listed && !setting.after().empty()) differences.push_back(std::move(setting));
  }
}

void LogChange(const v1::Change& change) {
  std::vector<std::string> texts;
  for (const v1::Difference& difference : change.differences()) {
    texts.push_back(Describe(difference));
  }
  if (texts.size() > kMostDifferencesLogged) {
    texts.resize(kMostDifferencesLogged), texts.emplace_back("...");
  }
  Log(LogLevel::kInfo, "changed the settings",
      {{"version", change.version()},
       {"caller", change.caller()},
       {"action", change.action()},
       {"changes", absl::StrJoin(texts, "; ")}});
}

}  // namespace

Control::Control(ConfigSource source, Rollout& rollout, Journal& journal, GroupStore* group,
                 Timers& timers, Listener listener)
    : source_(std::move(source)),
      journal_(journal),
      shared_(group == nullptr ? nullptr : std::make_unique<SharedSettings>(*group, journal)),
      clock_(timers.clock()),
      listener_(std::move(listener)),
      rollout_(rollout),
      thread_(MakeOwnPool("changes", timers)),
      tending_(timers, [this] { Async(*thread_, [this] { Tend(); }, {.forced = true}); }) {}

Control::~Control() {
  thread_->Abort();
  thread_->AwaitTermination();
}

std::shared_ptr<const Live> Control::live() const {
  MutexLock lock(mutex_);
  return live_;
}

absl::Status Control::Start(const Config& file) {
  MutexLock turn(turn_);
  at_start_ = std::make_shared<Config>(file);
  if (shared_ != nullptr) {
    knows_settings_ = shared_->CatchUp(Live{.file = at_start_});
    Live next = shared_->For(at_start_);
    SLUICE_RETURN_IF_ERROR(rollout_.Apply(*next.config));
    Publish(std::move(next), std::nullopt);
    return absl::OkStatus();
  }
  SLUICE_ASSIGN_OR_RETURN(saved, journal_.Load());
  const Differences overrides(saved.overrides().begin(), saved.overrides().end());
  Live next{.version = saved.version() + 1,
            .file = at_start_,
            .config = std::make_shared<Config>(Merge(file, overrides)),
            .unconfirmed = {saved.unconfirmed().begin(), saved.unconfirmed().end()}};
  SLUICE_RETURN_IF_ERROR(rollout_.Apply(*next.config));

  Differences dropped;
  for (v1::Difference setting : overrides) {
    setting.set_before(setting.after());
    setting.set_after(ValueIn(*next.config, setting));
    if (setting.before() != setting.after()) dropped.push_back(setting);
  }
  const v1::Change change = Entry({kServerCaller, "start"}, dropped, next.version);
  ReleaseRefiled(file, overrides, next.unconfirmed);
  ReleaseChanged(*next.config, next.unconfirmed);
  Publish(std::move(next), dropped.empty() ? std::nullopt : std::optional(change));
  journal_.AwaitSaved().IgnoreError();  // The journal logs it, and tries again.
  return absl::OkStatus();
}

void Control::FollowGroup() {
  const std::shared_ptr<const Live> old = live();
  if (shared_ == nullptr || stopped_ || !shared_->CatchUp(*old)) return;
  Live next = shared_->For(old->file);
  const Differences differences = Compare(*old->config, *next.config);
  if (differences.empty() && next.version == old->version && knows_settings_) return;
  absl::Status status = rollout_.Check(*next.config);
  if (status.ok()) status = rollout_.Apply(*next.config);
  if (!status.ok()) return shared_->CannotFollow(status);
  if (!differences.empty())
    LogChange(Entry({kServerCaller, "follow the group"}, differences, next.version));
  Publish(std::move(next), std::nullopt);
  knows_settings_ = true;
}

absl::StatusOr<v1::Receipt> Control::InTurn(absl::FunctionRef<absl::StatusOr<v1::Receipt>()> step) {
  MutexLock turn(turn_);
  for (int tries = 1;; ++tries) {
    FollowGroup();
    absl::StatusOr<v1::Receipt> receipt = step();
    if (!absl::IsAborted(receipt.status()) || tries == kMostTriesInAGroup) return receipt;
  }
}

absl::StatusOr<v1::Receipt> Control::Change(const Order& order, Edit edit) {
  return InTurn([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(turn_) -> absl::StatusOr<v1::Receipt> {
    Live next = *live();
    if (order.expected_version && *order.expected_version != next.version) {
      return absl::FailedPreconditionError(
          absl::StrCat("the version is ", next.version, ", not ", *order.expected_version,
                       "; the server has restarted, or someone else has made a change, so see "
                       "'sluice history'"));
    }
    if (order.revert_after != kForever && next.unconfirmed.size() >= kMostUnconfirmed) {
      return absl::FailedPreconditionError(
          absl::StrCat(kMostUnconfirmed, " changes await confirmation, which is the limit"));
    }
    Config config = *next.config;
    SLUICE_RETURN_IF_ERROR(edit(config));
    next.config = std::make_shared<Config>(std::move(config));
    return Commit(order, std::move(next));
  });
}

absl::StatusOr<v1::Receipt> Control::Reset(Order order, const std::string& pattern) {
  order.resets = pattern;
  return Change(order, [&](Config& config) {
    Differences overrides = live()->overrides;
    std::erase_if(overrides, [&](const auto& setting) { return !Concerns(setting, pattern); });
    return Undo(overrides, config);
  });
}

absl::StatusOr<v1::Receipt> Control::Reload(const Order& order) {
  absl::StatusOr<v1::Receipt> receipt =
      InTurn([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(turn_) { return ReadFile(order); });
  if (order.dry_run) return receipt;
  last_reload_succeeded_ = receipt.ok();
  if (receipt.ok()) return receipt;
  ++reload_failures_;
  Log(LogLevel::kError, "the file was not reloaded, and nothing has changed",
      {{"cause", receipt.status().message()}});
  return receipt;
}

absl::StatusOr<v1::Receipt> Control::ReadFile(const Order& order) {
  if (source_.file.empty()) {
    return absl::FailedPreconditionError("the server was started with no file");
  }
  SLUICE_ASSIGN_OR_RETURN(file, LoadConfig(source_));
  SLUICE_RETURN_IF_ERROR(CheckNoRestartNeeded(*at_start_, live()->file->auth.has_value(), file));
  Live next = *live();
  next.config = std::make_shared<Config>(Merge(file, next.overrides));
  ReleaseRefiled(file, next.overrides, next.unconfirmed);
  next.file = std::make_shared<Config>(std::move(file));
  if (shared_ != nullptr) next.config = shared_->For(next.file).config;
  return Commit(order, std::move(next));
}

absl::StatusOr<v1::Receipt> Control::Confirm(const std::string& caller, uint64_t version) {
  return InTurn([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(turn_) -> absl::StatusOr<v1::Receipt> {
    Live next = *live();
    std::vector<uint64_t> confirmed;
    std::erase_if(next.unconfirmed, [&](const v1::Change& change) {
      if (version != 0 && version != change.version()) return false;
      confirmed.push_back(change.version());
      return true;
    });
    if (confirmed.empty()) {
      return absl::FailedPreconditionError(
          absl::StrCat(version == 0 ? "no change" : "no such change",
                       " awaits confirmation; 'sluice history' shows what has been reverted"));
    }
    return Commit({caller, "confirm " + absl::StrJoin(confirmed, ",")}, std::move(next));
  });
}

absl::StatusOr<v1::Receipt> Control::Commit(const Order& order, Live next) {
  if (stopped_) return absl::UnavailableError("the server is shutting down");
  const std::shared_ptr<const Live> old = live();
  SLUICE_RETURN_IF_ERROR(CheckChange(*old->config, *next.config));
  SLUICE_RETURN_IF_ERROR(rollout_.Check(*next.config));
  Differences differences = Compare(*old->config, *next.config);
  if (next.file != old->file) {
    for (v1::Difference& other : CompareTheRest(*old->config, *next.config)) {
      differences.push_back(std::move(other));
    }
  }
  const bool files_differ = shared_ != nullptr && !shared_->OtherFiles(*old).empty();
  if (files_differ) AddUnchanged(order, *next.config, differences);
  const bool is_news = !differences.empty() || (files_differ && order.resets) ||
                       next.unconfirmed.size() != old->unconfirmed.size();
  if (is_news && !order.dry_run) ++next.version;

  v1::Receipt receipt;
  const v1::Change& change = *receipt.mutable_change() = Entry(order, differences, next.version);
  if (order.dry_run) return receipt;
  if (change.has_revert_time()) next.unconfirmed.push_back(change);
  ReleaseChanged(*next.config, next.unconfirmed);
  if (shared_ != nullptr && is_news)
    SLUICE_RETURN_IF_ERROR(shared_->Propose(change, order.resets, *old, next));
  SLUICE_RETURN_IF_ERROR(rollout_.Apply(*next.config));
  for (const v1::Change& pending : next.unconfirmed) {
    v1::Change& summary = *receipt.add_unconfirmed();
    summary.set_version(pending.version());
    *summary.mutable_revert_time() = pending.revert_time();
  }
  Publish(std::move(next), is_news ? std::optional(change) : std::nullopt);
  const absl::Status saved = shared_ != nullptr ? shared_->WhyNotSaved() : journal_.AwaitSaved();
  receipt.set_saved(saved.ok());
  receipt.set_not_saved_because(std::string(saved.message()));
  return receipt;
}

void Control::Publish(Live next, std::optional<v1::Change> change) {
  next.overrides = Compare(*next.file, *next.config);
  next.file_mark = next.file == live()->file ? live()->file_mark : FileMark(*next.file);
  store::v1::LiveSettings settings;
  settings.set_version(next.version);
  settings.mutable_overrides()->Assign(next.overrides.begin(), next.overrides.end());
  settings.mutable_unconfirmed()->Assign(next.unconfirmed.begin(), next.unconfirmed.end());
  if (change) LogChange(*change);
  journal_.Record(std::move(settings), std::move(change));
  listener_(*next.config);
  if (rollout_.Sweep() || !next.unconfirmed.empty() || shared_ != nullptr)
    tending_.FireBy(clock_.Now());
  std::shared_ptr<const Live> published = std::make_shared<Live>(std::move(next));
  MutexLock lock(mutex_);
  live_.swap(published);
}

void Control::Revert(const v1::Change& change) {
  Live next = *live();
  const Differences undo = TakeRevert(change.version(), next.unconfirmed);
  Live reverted = next;
  Config config = *next.config;
  absl::Status status = Undo(undo, config);
  reverted.config = std::make_shared<Config>(std::move(config));
  const std::string action = absl::StrCat("revert ", change.version());
  if (status.ok()) status = Commit({kServerCaller, action}, std::move(reverted)).status();
  if (status.ok() || absl::IsAborted(status)) return;
  // Later changes have made the old values impossible. The history says so.
  Commit({kServerCaller, absl::StrCat(action, " failed: ", status.message())}, std::move(next))
      .IgnoreError();
}

void Control::Tend() {
  MutexLock turn(turn_);
  if (stopped_) return;
  FollowGroup();
  Duration next = shared_ != nullptr ? kGroupCheckInterval : kForever;
  if (rollout_.Sweep()) next = kSweepInterval;
  const std::shared_ptr<const Live> now = live();
  // Newest first, since a later change may lean on an earlier one.
  for (size_t i = now->unconfirmed.size(); i-- > 0;) {
    const v1::Change& change = now->unconfirmed[i];
    const Duration left = WallTimeOf(change.revert_time()) - WallNow();
    next = std::min({next, std::max(left, Duration::zero()), kRevertCheckInterval});
    if (left > Duration::zero()) continue;
    Revert(change);
    break;
  }
  if (next != kForever) tending_.FireBy(clock_.Now() + next);
}

}  // namespace sluice
