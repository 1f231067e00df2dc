cmake_minimum_required(VERSION 3.25)
project(sluice VERSION 0.1.0 LANGUAGES C CXX)

option(SLUICE_TESTS "Build the tests" OFF)
option(SLUICE_BENCHMARKS "Build the benchmarks and their peers" OFF)
set(SLUICE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(pools)
add_subdirectory(proto)
add_subdirectory(metrics)
add_subdirectory(server)

if(SLUICE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(SLUICE_BENCHMARKS)
  add_subdirectory(tests/bench)
endif()
