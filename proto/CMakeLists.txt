# Messages only. The server registers its methods from a table, so it needs no generated stubs.
set(sources)
foreach(name IN ITEMS grpc/health/v1/health sluice/v1/admin sluice/v1/jobs sluice/store/v1/failures
                      sluice/store/v1/settings sluice/wire/v1/status)
  add_custom_command(
    OUTPUT ${name}.pb.cc ${name}.pb.h
    COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${CMAKE_CURRENT_BINARY_DIR}
            ${name}.proto
    DEPENDS ${name}.proto sluice/v1/admin.proto sluice/v1/jobs.proto protobuf::protoc
    VERBATIM)
  list(APPEND sources ${name}.pb.cc)
endforeach()

add_library(sluice_proto STATIC ${sources})
add_library(sluice::proto ALIAS sluice_proto)
set_target_properties(sluice_proto PROPERTIES EXPORT_NAME proto)
target_include_directories(sluice_proto SYSTEM PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)
target_link_libraries(sluice_proto PUBLIC protobuf::libprotobuf)
