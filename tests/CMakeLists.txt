find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

function(sluice_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  sluice_executable(${name} SOURCES ${arg_SOURCES} LIBRARIES ${arg_LIBRARIES} GTest::gtest_main)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ${SLUICE_UNITY} UNITY_BUILD_BATCH_SIZE 0)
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

# It starts from the inputs in fuzz/NAME, and adds what it finds to the build's folder NAME_corpus.
function(sluice_fuzzer name runs)
  sluice_executable(${name}_fuzz SOURCES fuzz/${name}_fuzz.cc LIBRARIES sluice::http)
  target_compile_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
  target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
  set(corpus ${CMAKE_CURRENT_BINARY_DIR}/${name}_corpus)
  file(MAKE_DIRECTORY ${corpus})
  file(GLOB seeds ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/${name})
  add_test(NAME ${name}_fuzz
           COMMAND ${name}_fuzz -seed=1 -runs=${runs} -close_fd_mask=2 ${corpus} ${seeds})
endfunction()

if(SLUICE_SANITIZE MATCHES address)
  foreach(folder IN ITEMS base job config handlers api http) # So that a fuzzer sees their branches.
    target_compile_options(sluice_${folder} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  sluice_fuzzer(frames 100000)
  sluice_fuzzer(config 3000)
  sluice_fuzzer(wire 50000)
endif()
