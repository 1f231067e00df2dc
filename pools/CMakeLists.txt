sluice_library(pools
  SOURCES admission.cc clock.cc context.cc crew.cc outcome.cc pace.cc pool.cc pool_core.cc
          pool_core_batches.cc pool_core_reserve.cc pool_core_views.cc pool_options.cc machine.cc registry.cc
          scheduler.cc shares.cc task_queue.cc timers.cc turn_lock.cc
  PUBLIC absl::any_invocable absl::flat_hash_map absl::function_ref absl::node_hash_map
         absl::status absl::statusor absl::strings absl::time Threads::Threads)

target_compile_features(sluice_pools PUBLIC cxx_std_20)
set_target_properties(sluice_pools PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(sluice_pools PRIVATE -fno-semantic-interposition -ftls-model=initial-exec)
install(TARGETS sluice_pools EXPORT sluice-pools COMPONENT development)
install(DIRECTORY ./ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/sluice/pools COMPONENT development
        FILES_MATCHING PATTERN *.h)
