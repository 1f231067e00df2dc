sluice_library(pools
  SOURCES clock.cc crew.cc outcome.cc pool.cc pool_core.cc pool_options.cc processors.cc
          registry.cc task_queue.cc timers.cc turn_lock.cc
  PUBLIC absl::any_invocable absl::flat_hash_map absl::status absl::statusor absl::strings
         Threads::Threads)
