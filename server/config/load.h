#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "server/config/config.h"

namespace sluice {

// Where a configuration comes from: a file or the defaults, and flags that override it.
struct ConfigSource {
  std::string file;  // Empty for none.
  std::optional<Address> listen;
  std::optional<Address> http;
  std::optional<std::string> data_dir;
  FunctionNames functions;
};

// The error lists every problem, one to a line, as FILE:LINE: what is wrong; the likely fix.
absl::StatusOr<Config> LoadConfig(const ConfigSource& source);

}  // namespace sluice
