#include "server/control/journal.h"

#include "server/base/log.h"
#include "server/base/own_pool.h"
#include "server/base/status_macros.h"

namespace sluice {
namespace {

constexpr Duration kLongestWait = std::chrono::seconds(2);
constexpr Duration kRetryInterval = std::chrono::seconds(1);
constexpr size_t kFullPageBytes = size_t{1} << 20;

}  // namespace

Journal::Journal(SettingsStore* store, Timers& timers)
    : store_(store),
      clock_(timers.clock()),
      writer_(MakeOwnPool("settings", timers)),
      retry_(timers, [this] { Async(*writer_, [this] { return Save(); }); }) {}

Journal::~Journal() {
  if (!up_to_date()) Async(*writer_, [this] { return Save(); });
  writer_->Shutdown();
  writer_->AwaitTermination();
}

absl::StatusOr<store::v1::LiveSettings> Journal::Load() {
  if (store_ == nullptr) return store::v1::LiveSettings();
  SLUICE_ASSIGN_OR_RETURN(contents, store_->LoadSettings());
  MutexLock lock(mutex_);
  history_.assign(contents.history.begin(), contents.history.end());
  saved_version_ = contents.settings.version();
  return contents.settings;
}

void Journal::Record(store::v1::LiveSettings settings, std::optional<v1::Change> change) {
  MutexLock lock(mutex_);
  settings_ = std::move(settings);
  if (change) history_.push_back(*std::move(change));
  if (history_.size() > kMostChangesKept) history_.pop_front();
  ++records_;
}

void Journal::Rewrite(uint64_t version, std::span<const v1::Change> changes) {
  MutexLock lock(mutex_);
  while (!history_.empty() && history_.back().version() > version) history_.pop_back();
  history_.insert(history_.end(), changes.begin(), changes.end());
  while (history_.size() > kMostChangesKept) history_.pop_front();
}

absl::Status Journal::AwaitSaved() {
  if (store_ == nullptr) return absl::FailedPreconditionError("the server has 'store: none'");
  if (up_to_date()) return absl::OkStatus();
  auto saved = Async(*writer_, [this] { return Save(); });
  if (saved.wait_for(kLongestWait) == std::future_status::ready) return saved.get();
  return absl::UnavailableError("the store is slow to answer");
}

bool Journal::up_to_date() const {
  MutexLock lock(mutex_);
  return store_ == nullptr || saved_records_ == records_;
}

absl::Status Journal::Save() {
  store::v1::LiveSettings settings;
  std::vector<v1::Change> changes;
  uint64_t records = 0;
  {
    MutexLock lock(mutex_);
    if (saved_records_ == records_) return absl::OkStatus();
    settings = settings_;
    records = records_;
    for (const v1::Change& change : history_) {
      if (change.version() > saved_version_) changes.push_back(change);
    }
  }
  absl::Status status = store_->SaveSettings(settings, changes);
  if (status.ok()) {
    MutexLock lock(mutex_);
    saved_records_ = records;
    saved_version_ = settings.version();
    return status;
  }
  static LogThrottle throttle;
  if (throttle.Allow()) {
    Log(LogLevel::kError, "cannot save the settings", {{"cause", status.message()}});
  }
  retry_.FireBy(clock_.Now() + kRetryInterval);
  return status;
}

v1::ListChangesResponse Journal::List(uint64_t before_version, size_t limit) const {
  v1::ListChangesResponse page;
  size_t bytes = 0;
  MutexLock lock(mutex_);
  for (auto change = history_.rbegin(); change != history_.rend() && limit > 0; ++change) {
    if (before_version != 0 && change->version() >= before_version) continue;
    bytes += change->ByteSizeLong();
    if (bytes > kFullPageBytes && !page.changes().empty()) break;
    *page.add_changes() = *change;
    --limit;
  }
  return page;
}

}  // namespace sluice
