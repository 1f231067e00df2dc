#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "pools/clock.h"
#include "pools/scheduler.h"
#include "server/config/address.h"
#include "server/job/caller.h"
#include "server/job/limits.h"
#include "sluice/v1/admin.pb.h"

namespace sluice {

inline constexpr size_t kMaxPools = 1000;
inline constexpr size_t kMaxCategories = 10000;
inline constexpr size_t kMaxSchedules = 1000;
inline constexpr size_t kMaxNameBytes = 64;  // Of a pool, a schedule or the node.

// INVALID_ARGUMENT unless it can name a pool, a schedule or the like.
absl::Status CheckName(absl::string_view name);

enum class Builtin : uint8_t { kEcho, kSha256, kSleep, kSpin };
inline constexpr auto kBuiltinNames =
    std::to_array<absl::string_view>({"echo", "sha256", "sleep", "spin"});

struct CommandConfig {
  std::string program;  // The absolute path of arguments[0].
  std::vector<std::string> arguments;
  std::string directory;
  std::map<std::string, std::string> environment;  // Whole, but for the job's own variables.
  std::set<int> final_exit_codes;

  bool operator==(const CommandConfig&) const = default;
};

using HandlerConfig = std::variant<Builtin, CommandConfig>;

struct CategoryConfig {
  // True if the handler may run on a direct pool, and so on a network thread.
  bool never_blocks() const;

  bool operator==(const CategoryConfig&) const = default;

  std::string pool;
  HandlerConfig handler;
  Duration timeout = std::chrono::minutes(15);
  int64_t max_payload = kDefaultMaxPayload;
  bool force = false;
};

struct ScheduleConfig {
  bool operator==(const ScheduleConfig&) const = default;

  std::string category;
  std::string payload;
  Cadence cadence;
};

struct AuthConfig {
  std::set<Role> anonymous;
};

// All that a server is told, with sizes by processor worked out and paths made absolute.
struct Config {
  // FAILED_PRECONDITION, with the fix, if serving on `listen` would expose the server.
  absl::Status CheckExposure() const;

  Address listen = {.ip = "127.0.0.1", .port = 50051};
  Address http = {.ip = "127.0.0.1", .port = 9464};
  std::filesystem::path data_dir = "sluice-data";
  std::string node_name;
  int processors = 1;
  int io_threads = 1;
  Duration shutdown_delay{};
  Duration shutdown_grace = std::chrono::seconds(30);
  bool allow_plaintext = false;
  std::optional<AuthConfig> auth;

  std::map<std::string, v1::PoolSettings> pools;
  std::map<std::string, CategoryConfig> categories;
  std::map<std::string, ScheduleConfig> schedules;
};

}  // namespace sluice
