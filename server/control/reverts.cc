#include "server/control/reverts.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace sluice {
namespace {

using Key = std::tuple<std::string, std::string, std::string>;

Key KeyOf(const v1::Difference& setting) {
  return {setting.pool(), setting.category(), setting.field()};
}

// It asks about the newest change first.
void KeepIf(Unconfirmed& unconfirmed, auto keep) {
  for (size_t i = unconfirmed.size(); i-- > 0;) {
    auto& settings = *unconfirmed[i].mutable_differences();
    settings.erase(std::remove_if(settings.begin(), settings.end(),
                                  [&](const auto& setting) { return !keep(setting); }),
                   settings.end());
  }
  std::erase_if(unconfirmed, [](const v1::Change& change) { return change.differences().empty(); });
}

}  // namespace

void ReleaseChanged(const Config& config, Unconfirmed& unconfirmed) {
  std::map<Key, std::string> beneath;  // What the later changes would go back to.
  KeepIf(unconfirmed, [&](const v1::Difference& setting) {
    std::string& value =
        beneath.try_emplace(KeyOf(setting), ValueIn(config, setting)).first->second;
    if (value != setting.after()) return false;
    value = setting.before();
    return true;
  });
}

void ReleaseRefiled(const Config& file, const Differences& overrides, Unconfirmed& unconfirmed) {
  std::map<Key, std::string> in_old_file;
  for (const v1::Difference& setting : overrides) in_old_file[KeyOf(setting)] = setting.before();
  KeepIf(unconfirmed, [&](const v1::Difference& setting) {
    // With no override, the old file had the value that the newest change set.
    return in_old_file.try_emplace(KeyOf(setting), setting.after()).first->second ==
           ValueIn(file, setting);
  });
}

Differences TakeRevert(uint64_t version, Unconfirmed& unconfirmed) {
  auto later = std::find_if(unconfirmed.begin(), unconfirmed.end(),
                            [&](const v1::Change& change) { return change.version() == version; });
  std::map<Key, v1::Difference> left;
  for (const v1::Difference& setting : later->differences()) left[KeyOf(setting)] = setting;
  for (later = unconfirmed.erase(later); later != unconfirmed.end(); ++later) {
    for (v1::Difference& setting : *later->mutable_differences()) {
      if (const auto earlier = left.extract(KeyOf(setting))) {
        setting.set_before(earlier.mapped().before());
      }
    }
  }
  Differences undo;
  for (auto& [key, setting] : left) undo.push_back(std::move(setting));
  return undo;
}

}  // namespace sluice
