#include "metrics/process_collector.h"

#include <sys/resource.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <fstream>

#include "metrics/family.h"

namespace sluice {
namespace {

double CountEntries(const char* directory) {
  std::error_code ignored;
  const std::filesystem::directory_iterator entries(directory, ignored);
  return static_cast<double>(std::distance(begin(entries), end(entries)));
}

}  // namespace

std::vector<prometheus::MetricFamily> ProcessCollector::Collect() const {
  using Type = prometheus::MetricType;
  double virtual_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> virtual_pages >> resident_pages;
  const auto page_size = static_cast<double>(sysconf(_SC_PAGESIZE));
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);

  return {
      Scalar("process_cpu_seconds_total", "User and system CPU time.", Type::Counter,
             static_cast<double>(std::clock()) / CLOCKS_PER_SEC),
      Scalar("process_resident_memory_bytes", "Resident memory.", Type::Gauge,
             resident_pages * page_size),
      Scalar("process_virtual_memory_bytes", "Virtual memory.", Type::Gauge,
             virtual_pages * page_size),
      Scalar("process_open_fds", "Open file descriptors.", Type::Gauge,
             CountEntries("/proc/self/fd")),
      Scalar("process_max_fds", "The limit on open file descriptors.", Type::Gauge,
             static_cast<double>(descriptors.rlim_cur)),
      Scalar("process_threads", "Threads of every kind.", Type::Gauge,
             CountEntries("/proc/self/task")),
      Scalar("process_start_time_seconds", "When the process started, since the Unix epoch.",
             Type::Gauge, Seconds(start_.time_since_epoch())),
  };
}

}  // namespace sluice
