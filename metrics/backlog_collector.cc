#include "metrics/backlog_collector.h"

#include "metrics/family.h"

namespace sluice {

using prometheus::MetricFamily;
using Type = prometheus::MetricType;

std::vector<MetricFamily> BacklogCollector::Collect() const {
  const BacklogSnapshot backlog = snapshot_();
  MetricFamily by_pool{"sluice_pool_backlog_jobs", "Stored jobs that are due and have not started.",
                       Type::Gauge};
  for (const auto& [pool, due] : backlog.due_by_pool) {
    AddSeries(by_pool, {{"pool", pool}}, static_cast<double>(due));
  }

  MetricFamily stored{"sluice_stored_jobs", "Jobs in the store. Failed ones are the dead letters.",
                      Type::Gauge};
  MetricFamily oldest{"sluice_backlog_oldest_seconds",
                      "How long the oldest due job has waited in the store.", Type::Gauge};
  MetricFamily retries{"sluice_retries_total",
                       "Attempts that failed, and will be followed by another.", Type::Counter};
  MetricFamily dead{"sluice_dead_letters_total", "Stored jobs that have failed for good.",
                    Type::Counter};
  for (const auto& [name, category] : backlog.categories) {
    for (const auto& [state, jobs] : {std::pair("due", category.due),
                                      {"delayed", category.delayed},
                                      {"behind_key", category.behind_key},
                                      {"running", category.running},
                                      {"succeeded", category.succeeded},
                                      {"failed", category.failed},
                                      {"cancelled", category.cancelled}}) {
      AddSeries(stored, {{"category", name}, {"state", state}}, static_cast<double>(jobs));
    }
    AddSeries(oldest, {{"category", name}}, Seconds(category.oldest_due));
    AddSeries(retries, {{"category", name}}, static_cast<double>(category.retries));
    AddSeries(dead, {{"category", name}}, static_cast<double>(category.dead_letters));
  }
  MetricFamily commits{"sluice_store_commit_seconds",
                       "Time of each transaction on jobs, with its sync.", Type::Histogram};
  AddSeries(commits, {}, backlog.commits);
  return {by_pool,
          stored,
          oldest,
          retries,
          dead,
          commits,
          Scalar("sluice_backlog_unrouted_jobs",
                 "Stored jobs that wait because their category is not configured.", Type::Gauge,
                 static_cast<double>(backlog.unrouted)),
          Scalar("sluice_store_bytes", "Room that the store uses.", Type::Gauge,
                 static_cast<double>(backlog.bytes)),
          Scalar("sluice_store_up", "0 if the last write of jobs failed.", Type::Gauge,
                 backlog.up ? 1 : 0)};
}

}  // namespace sluice
