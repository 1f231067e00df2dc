#pragma once

#include <memory>

#include "server/control/reverts.h"

namespace sluice {

// The settings in force. It does not change once it is published.
struct Live {
  uint64_t version = 0;
  std::shared_ptr<const Config> file = std::make_shared<Config>();
  std::shared_ptr<const Config> config = file;
  Differences overrides;  // From `file` to `config`.
  Unconfirmed unconfirmed;
  std::string file_mark;
};

}  // namespace sluice
