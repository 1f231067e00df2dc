#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "sluice/store/v1/settings.pb.h"

namespace sluice {

inline constexpr size_t kMostChangesKept = 1000;

// Keeps live changes and their history. Its methods block, and one thread calls them at a time.
class SettingsStore {
 public:
  struct Contents {
    store::v1::LiveSettings settings;
    std::vector<v1::Change> history;  // Oldest first.
  };

  virtual ~SettingsStore() = default;

  virtual absl::StatusOr<Contents> LoadSettings() = 0;
  // Replaces the settings and adds to the history, all or nothing. OK means that it is on disk.
  // It is safe to repeat.
  virtual absl::Status SaveSettings(const store::v1::LiveSettings& settings,
                                    std::span<const v1::Change> changes) = 0;
};

}  // namespace sluice
