#pragma once

#include <map>
#include <string>

#include "server/config/config.h"

namespace sluice {

// What the backlog needs of one configuration.
struct Layout {
  struct Lane {
    std::string name;
    std::string pool;
    int batch_size = 1;
  };

  Layout() = default;
  explicit Layout(const Config& config);

  // Where the jobs of a lane go. Its name is from the configuration under which they were stored,
  // so it may now stand for another category, or several. Null if it stands for none.
  const Lane* Find(const std::string& name) const;

  BacklogConfig settings;
  std::map<std::string, Lane> lanes;  // The configured categories.
  std::map<std::string, int> slots;   // Of each pool. 0 while it is paused.
};

}  // namespace sluice
