find_package(TBB CONFIG REQUIRED)

sluice_executable(pool_bench SOURCES pool_bench.cc LIBRARIES sluice::pools TBB::tbb)
target_include_directories(pool_bench SYSTEM PRIVATE ${BEAST_INCLUDE_DIR})

sluice_executable(spawn_bench SOURCES spawn_bench.cc LIBRARIES Threads::Threads)
sluice_executable(gearman_bench SOURCES gearman_bench.cc LIBRARIES Threads::Threads)
sluice_executable(echo_worker SOURCES echo_worker.cc)

# The peers are written as gRPC's manual teaches, on generated stubs.
add_custom_command(
  OUTPUT sluice/v1/jobs.grpc.pb.cc sluice/v1/jobs.grpc.pb.h
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto --grpc_out=${CMAKE_CURRENT_BINARY_DIR}
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> sluice/v1/jobs.proto
  DEPENDS ${PROJECT_SOURCE_DIR}/proto/sluice/v1/jobs.proto
  VERBATIM)
sluice_executable(grpc_peer
  SOURCES grpc_peer.cc sluice/v1/jobs.grpc.pb.cc
  LIBRARIES sluice::proto gRPC::grpc++ absl::synchronization)
target_include_directories(grpc_peer SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
