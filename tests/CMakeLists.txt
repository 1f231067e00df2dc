find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

function(sluice_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  sluice_executable(${name} SOURCES ${arg_SOURCES} LIBRARIES ${arg_LIBRARIES} GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${name} TIMEOUT 120)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS pools/*.cc)
sluice_test(pools_test SOURCES ${sources} LIBRARIES sluice::pools)

file(GLOB sources CONFIGURE_DEPENDS server/*.cc)
sluice_test(server_test SOURCES ${sources} LIBRARIES sluice::base sluice::cli)

# Built here for the compiler's warnings and the linter. A test builds it against an installation.
sluice_executable(count_primes SOURCES ../examples/pools/count_primes.cc LIBRARIES sluice::pools)
