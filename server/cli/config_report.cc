#include "server/cli/config_report.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/base/text.h"
#include "server/base/units.h"
#include "server/cli/output.h"
#include "server/config/pool_settings.h"

namespace sluice::cli {
namespace {

std::string Extras(const PoolOptions& pool) {
  std::vector<std::string> extras;
  if (pool.type == PoolType::kScaling) {
    extras.push_back("keep_alive=" + FormatDuration(pool.keep_alive));
  }
  if (pool.type == PoolType::kFixedAutoQueueSize) {
    extras.push_back(absl::StrCat("min_queue_size=", pool.min_queue_size));
    extras.push_back("target_response_time=" + FormatDuration(pool.target_response_time));
  }
  if (pool.max_queue_wait != kForever) {
    extras.push_back("max_queue_wait=" + FormatDuration(pool.max_queue_wait));
  }
  if (pool.fair) extras.emplace_back("fair");
  if (pool.refuse_late) extras.emplace_back("refuse_late");
  if (pool.nice != 0) extras.push_back(absl::StrCat("nice=", pool.nice));
  return absl::StrJoin(extras, " ");
}

}  // namespace

std::string ReportConfig(const Config& config) {
  std::map<std::string, int> categories_of;
  for (const auto& [name, category] : config.categories) ++categories_of[category.pool];

  Rows rows = {{"NAME", "TYPE", "CORE", "MAX", "QUEUE_SIZE", "QUEUE_BYTES", "CATEGORIES", "OTHER"}};
  std::vector<std::string> unreached;
  int64_t threads = 0;
  int64_t ceiling = 0;
  double bytes = 0;
  using std::to_string;
  for (const auto& [name, settings] : config.pools) {
    const PoolOptions pool = *ResolvePool(settings, config.processors);
    rows.push_back({name, settings.type(), to_string(pool.core), to_string(pool.max),
                    to_string(pool.queue_size), FormatBytes(pool.queue_bytes),
                    to_string(categories_of[name]), Extras(pool)});
    if (categories_of[name] == 0) unreached.push_back(name);
    threads += pool.concurrency();
    ceiling += pool.max;
    bytes += static_cast<double>(pool.queue_bytes);
  }

  std::string report = Table(rows, "llrrrrrl");
  absl::StrAppend(&report, "\nOn ", Counted(config.processors, "processor", "processors"),
                  ": at most ", Counted(threads, "pool thread", "pool threads"));
  if (ceiling > threads) absl::StrAppend(&report, " (", ceiling, " if resized to their max)");
  absl::StrAppend(&report, ", ", Counted(config.io_threads, "I/O thread", "I/O threads"), ", and ",
                  FormatBytes(static_cast<int64_t>(std::min(bytes, 9e18))), " in queues.\n",
                  "For other calls, timers and the log, the server adds about 25 threads when "
                  "idle, and up to 40 more under a flood of listings.\n");
  if (!unreached.empty()) {
    absl::StrAppend(&report, "No category reaches these, so they will use none of that: ",
                    absl::StrJoin(unreached, ", "), ".\n");
  }
  absl::StrAppend(&report, "ok: ", Counted(config.pools.size(), "pool", "pools"), ", ",
                  Counted(config.categories.size(), "category", "categories"));
  if (!config.schedules.empty()) {
    absl::StrAppend(&report, ", ", Counted(config.schedules.size(), "schedule", "schedules"));
  }
  return report + "\n";
}

}  // namespace sluice::cli
