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
sluice_test(server_test SOURCES ${sources} LIBRARIES sluice::advice sluice::cli)

# Built here for the compiler's warnings and the linter. Tests build them against an installation.
sluice_executable(count_primes SOURCES ../examples/pools/count_primes.cc LIBRARIES sluice::pools)
sluice_executable(words SOURCES ../examples/functions/words.cc LIBRARIES sluice::server)

# The end-to-end tests run these.
sluice_executable(odd_functions SOURCES e2e/odd_functions.cc LIBRARIES sluice::server)
add_library(faulty_system MODULE e2e/faulty_system.cc)
target_compile_options(faulty_system PRIVATE -fno-sanitize=all)
target_link_options(faulty_system PRIVATE -fno-sanitize=all)
add_subdirectory(../examples/clients clients)

if(SLUICE_SANITIZE MATCHES address)
  # The parser is compiled in, so that the fuzzer sees its branches.
  sluice_executable(frames_fuzz SOURCES fuzz/frames_fuzz.cc ../server/handlers/frames.cc
                    LIBRARIES sluice::job)
  target_compile_options(frames_fuzz PRIVATE -fsanitize=fuzzer)
  target_link_options(frames_fuzz PRIVATE -fsanitize=fuzzer)
  add_test(NAME frames_fuzz COMMAND frames_fuzz -seed=1 -runs=100000)
endif()
