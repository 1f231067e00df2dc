#pragma once

#include <vector>

#include "server/control/differences.h"

namespace sluice {

// The changes that are undone unless they are confirmed, oldest first. Those that touch one setting
// form a stack: each goes back to the value that the one before it set.
using Unconfirmed = std::vector<v1::Change>;

// Lets go of each setting that no longer stands in `config` as these changes left it.
void ReleaseChanged(const Config& config, Unconfirmed& unconfirmed);

// Lets go of each setting whose value in the file has changed, since the file wins. `overrides` are
// those from before `file` was read.
void ReleaseRefiled(const Config& file, const Differences& overrides, Unconfirmed& unconfirmed);

// Takes out the change with `version`, and returns what to undo now. A setting that a later one has
// moved again is left to that, which will then go back to the value from before them both.
Differences TakeRevert(uint64_t version, Unconfirmed& unconfirmed);

}  // namespace sluice
