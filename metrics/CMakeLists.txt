sluice_library(metrics
  SOURCES backlog_collector.cc exposition.cc family.cc job_collector.cc pool_collector.cc
          process_collector.cc schedule_collector.cc
  PUBLIC sluice::pools prometheus-cpp::core)
