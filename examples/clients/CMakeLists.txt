cmake_minimum_required(VERSION 3.25)
project(client LANGUAGES C CXX)

set(CMAKE_FIND_PACKAGE_PREFER_CONFIG ON)
find_package(Protobuf REQUIRED)
find_package(gRPC CONFIG REQUIRED)

set(checkout ${CMAKE_CURRENT_SOURCE_DIR}/../..)
set(generated sluice/v1/jobs.pb.cc sluice/v1/jobs.grpc.pb.cc)
add_custom_command(
  OUTPUT ${generated}
  COMMAND protobuf::protoc -I ${checkout}/proto --cpp_out=. --grpc_out=.
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> sluice/v1/jobs.proto
  DEPENDS ${checkout}/proto/sluice/v1/jobs.proto)

add_executable(client client.cc ${generated})
target_include_directories(client SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(client PRIVATE SERVICE_CONFIG="${checkout}/deploy/service-config.json")
target_link_libraries(client PRIVATE gRPC::grpc++ protobuf::libprotobuf)
