#pragma once

#include <vector>

#include "absl/status/status.h"
#include "server/config/config.h"

namespace sluice {

// Live changes are differences between configurations. One form serves the history, the reverts,
// and the overrides of the file that are saved.
using Differences = std::vector<v1::Difference>;

// In what can be changed without the file: the pools, and each category's pool.
Differences Compare(const Config& before, const Config& after);
// In what only a reload changes. It names each part and shows no value, since some are secret.
Differences CompareTheRest(const Config& before, const Config& after);

// True if `setting` is about a pool that matches, or a category that moved to or from one.
bool Concerns(const v1::Difference& setting, const std::string& pattern);
// Such as "orders core: 4 -> 32".
std::string Describe(const v1::Difference& difference);

// The value in `config` of the setting that a difference is about.
std::string ValueIn(const Config& config, const v1::Difference& setting);
// Sets each setting to its `after`, or to its `before`. A pool that is left with no type is
// removed. The result may not be valid.
absl::Status Redo(const Differences& differences, Config& config);
absl::Status Undo(const Differences& differences, Config& config);

// `file` with the overrides that still hold. The file wins where its own value has changed, and
// where an override no longer makes sense.
Config Merge(const Config& file, Differences overrides);

}  // namespace sluice
