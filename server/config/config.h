#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "pools/clock.h"
#include "pools/scheduler.h"
#include "server/config/address.h"
#include "server/config/handler_config.h"
#include "server/job/caller.h"
#include "server/job/limits.h"
#include "server/job/token.h"
#include "sluice/v1/admin.pb.h"

namespace sluice {

inline constexpr size_t kMaxPools = 1000;
inline constexpr size_t kMaxCategories = 10000;
inline constexpr size_t kMaxCallers = 5000;
inline constexpr size_t kMaxSchedules = 1000;
inline constexpr size_t kMaxNameBytes = 64;  // Of a pool, a schedule or the node.

// INVALID_ARGUMENT unless it can name a pool, a schedule or the like.
absl::Status CheckName(absl::string_view name);

// Names that start with / are gRPC methods, which are forwarded.
inline bool IsMethodName(absl::string_view category) { return category.substr(0, 1) == "/"; }
// The methods that sluice keeps for itself.
bool IsOwnMethod(absl::string_view name);

struct CategoryConfig {
  // True if the handler may run on a direct pool, and so on a network thread.
  bool never_blocks() const;

  bool operator==(const CategoryConfig&) const = default;

  std::string pool;
  HandlerConfig handler;
  Duration timeout = std::chrono::minutes(15);
  int64_t max_payload = kDefaultMaxPayload;
  int batch_size = 1;
  int max_attempts = 10;
  Duration retry_backoff = std::chrono::seconds(10);
  bool force = false;
};

struct ScheduleConfig {
  bool operator==(const ScheduleConfig&) const = default;

  std::string category;
  std::string payload;
  Cadence cadence;
};

struct CallerConfig {
  bool operator==(const CallerConfig&) const = default;

  Caller caller;
  std::vector<Digest> tokens;
  std::string certificate;  // A name in a client's certificate. Empty for none.
};

struct AuthConfig {
  bool operator==(const AuthConfig&) const = default;

  std::set<Role> anonymous;
  std::vector<CallerConfig> callers;
};

struct TlsConfig {
  bool operator==(const TlsConfig&) const = default;

  std::string cert;
  std::string key;
  std::string client_ca;  // Empty if clients are not asked for certificates.
  bool require_client_cert = true;
};

// A default for a limit on memory: `usual`, or 1/`parts` of what the server may use if that is
// less.
int64_t ShareOfMemory(int64_t usual, int parts);

// What clients may hold of the server. docs/limits.md says what happens past each.
struct ClientLimits {
  bool operator==(const ClientLimits&) const = default;

  int connections = 10000;
  int streams = 10000;
  int64_t request_memory = ShareOfMemory(int64_t{1} << 30, 8);
  Duration idle_timeout = std::chrono::minutes(5);
};

struct BacklogConfig {
  bool operator==(const BacklogConfig&) const = default;

  Duration retention = std::chrono::hours(24);
  int64_t max_jobs = 10'000'000;  // Whose state is not final.
  int64_t max_bytes = int64_t{64} << 30;
};

enum class StoreKind : uint8_t { kSqlite, kNone, kPostgres };

// All that a server is told, with sizes by processor worked out and paths made absolute.
struct Config {
  // FAILED_PRECONDITION, with the fix, if serving on `listen` would expose the server.
  absl::Status CheckExposure() const;
  // INVALID_ARGUMENT if the category's pool is missing, or cannot run its handler.
  absl::Status CheckRoute(const CategoryConfig& category) const;
  // The category that a job with this name goes to. Null if there is none.
  const CategoryConfig* FindCategory(const std::string& name) const;
  // How many threads the pools can have at once. Their settings must be valid.
  int64_t MostThreads() const;
  int64_t LargestPayload() const;

  Address listen = {.ip = "127.0.0.1", .port = 50051};
  Address http = {.ip = "127.0.0.1", .port = 9464};
  std::vector<std::string> http_hosts;  // In lower case.
  std::filesystem::path data_dir = "sluice-data";
  StoreKind store = StoreKind::kSqlite;
  std::string store_url;  // It may hold a password.
  Duration lease = std::chrono::seconds(30);
  BacklogConfig backlog;
  std::string node_name;
  int processors = 1;
  int io_threads = 1;
  bool io_threads_given = false;
  Duration shutdown_delay{};
  Duration shutdown_grace = std::chrono::seconds(30);
  bool allow_plaintext = false;
  std::optional<TlsConfig> tls;
  std::optional<AuthConfig> auth;
  ClientLimits limits;
  std::optional<int> max_threads;

  std::map<std::string, v1::PoolSettings> pools;
  std::map<std::string, CategoryConfig> categories;
  std::map<std::string, ScheduleConfig> schedules;
};

}  // namespace sluice
