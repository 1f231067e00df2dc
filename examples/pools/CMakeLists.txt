cmake_minimum_required(VERSION 3.25)
project(count_primes LANGUAGES CXX)

find_package(sluice 0.1 REQUIRED)
add_executable(count_primes count_primes.cc)
target_link_libraries(count_primes PRIVATE sluice::pools)
