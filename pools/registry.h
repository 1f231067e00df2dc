#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "pools/mutex.h"
#include "pools/pool.h"

namespace sluice {

// Owns pools and finds them by name. Any thread may use it.
class Registry {
 public:
  // `timers` must outlive the registry.
  explicit Registry(Timers& timers) : timers_(timers) {}
  // Shuts down, and waits for every admitted task.
  ~Registry();

  // ALREADY_EXISTS if the name is taken, and UNAVAILABLE after Shutdown.
  absl::StatusOr<Pool*> Add(const std::string& name, const PoolOptions& options);
  // Null if there is no such pool.
  Pool* Find(absl::string_view name) const;
  // Shuts a pool down, waits for its tasks, and forgets it. Pointers from Add and Find then dangle.
  void Remove(absl::string_view name);
  // In order of name. The pointers are safe to hold across a Remove.
  std::vector<std::shared_ptr<Pool>> pools() const;
  std::vector<PoolSnapshot> Snapshot() const;

  // These do to every pool what the pool's method of the same name does.
  void Shutdown();
  void Abort();
  bool AwaitTermination(TimePoint until = kNever) const;

 private:
  Timers& timers_;

  mutable Mutex mutex_;
  std::map<std::string, std::shared_ptr<Pool>, std::less<>> pools_ ABSL_GUARDED_BY(mutex_);
  bool shut_down_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace sluice
