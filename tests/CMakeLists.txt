find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

function(sluice_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  sluice_executable(${name} SOURCES ${arg_SOURCES} LIBRARIES ${arg_LIBRARIES} GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${name} TIMEOUT 120)
endfunction()

sluice_test(pools_test
  SOURCES pools/pool_model_test.cc pools/pool_stress_test.cc pools/pool_test.cc
          pools/processors_test.cc pools/registry_test.cc pools/timers_test.cc
  LIBRARIES sluice::pools)

sluice_test(server_test
  SOURCES server/latencies_test.cc server/text_test.cc server/units_test.cc
  LIBRARIES sluice::base sluice::cli)
