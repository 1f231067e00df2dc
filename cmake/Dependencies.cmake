# What the server needs, beyond what pools/ does.

# Protobuf ships a CMake package from version 22. Debian 12's is found by CMake's own module.
set(CMAKE_FIND_PACKAGE_PREFER_CONFIG ON)
find_package(Protobuf REQUIRED)
find_package(gRPC CONFIG REQUIRED)
set(CMAKE_FIND_PACKAGE_PREFER_CONFIG OFF)

find_package(prometheus-cpp CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_path(BEAST_INCLUDE_DIR boost/beast.hpp REQUIRED)

find_package(yaml-cpp CONFIG REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp) # The name since 0.8.
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

# Executables link this. Sanitizers bring their own allocator.
add_library(sluice_allocator INTERFACE)
if(NOT SLUICE_SANITIZE)
  find_package(mimalloc CONFIG REQUIRED)
  target_link_libraries(sluice_allocator INTERFACE mimalloc)
endif()
