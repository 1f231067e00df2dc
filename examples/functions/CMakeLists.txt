cmake_minimum_required(VERSION 3.25)
project(words LANGUAGES CXX)

find_package(sluice 0.1 REQUIRED COMPONENTS server)
add_executable(words words.cc)
target_link_libraries(words PRIVATE sluice::server)
