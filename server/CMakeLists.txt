# One target a folder, made of every source in it. Each uses only those listed before it.
function(sluice_folder name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cc)
  sluice_library(${name} SOURCES ${sources} ${ARGN})
  install(TARGETS sluice_${name} EXPORT sluice-server COMPONENT development)
endfunction()

sluice_folder(base PUBLIC sluice::pools absl::str_format absl::time PRIVATE spdlog::spdlog)
target_include_directories(sluice_base SYSTEM PRIVATE ${BEAST_INCLUDE_DIR})

sluice_folder(job PUBLIC sluice::base OpenSSL::Crypto PRIVATE absl::random_random)

sluice_folder(config PUBLIC sluice::job sluice::proto
  PRIVATE CURL::libcurl OpenSSL::SSL PostgreSQL::PostgreSQL yaml-cpp::yaml-cpp)
file(GLOB presets CONFIGURE_DEPENDS config/presets/*.yaml)
sluice_embed(sluice_config presets ${presets})

sluice_folder(store PUBLIC sluice::config PRIVATE absl::random_random PostgreSQL::PostgreSQL SQLite::SQLite3)
sluice_folder(process PUBLIC sluice::base)
sluice_folder(handlers PUBLIC sluice::config sluice::process PRIVATE CURL::libcurl)
sluice_folder(dispatch PUBLIC sluice::handlers sluice::metrics PRIVATE absl::random_random)
sluice_folder(backlog PUBLIC sluice::dispatch sluice::store PRIVATE absl::random_random)
sluice_folder(control PUBLIC sluice::dispatch sluice::store)
sluice_folder(advice PUBLIC sluice::config)
sluice_folder(api PUBLIC sluice::advice sluice::backlog sluice::control)
sluice_folder(rpc PUBLIC sluice::api PRIVATE gRPC::grpc++ gRPC::grpc++_reflection)

sluice_folder(http PUBLIC sluice::api PRIVATE OpenSSL::SSL)
file(GLOB console CONFIGURE_DEPENDS http/console/*)
sluice_embed(sluice_http console ${console})
target_include_directories(sluice_http SYSTEM PRIVATE ${BEAST_INCLUDE_DIR})

sluice_folder(app PUBLIC sluice::config PRIVATE sluice::http sluice::rpc)

sluice_folder(cli PRIVATE sluice::app sluice::rpc CLI11::CLI11 gRPC::grpc++)
set_source_files_properties(cli/parser.cc PROPERTIES
  COMPILE_DEFINITIONS SLUICE_VERSION="${PROJECT_VERSION}")

# What a program with functions of its own links, and the headers that it needs.
add_library(sluice_server INTERFACE)
add_library(sluice::server ALIAS sluice_server)
set_target_properties(sluice_server PROPERTIES EXPORT_NAME server)
target_link_libraries(sluice_server INTERFACE sluice::cli sluice::pools)
install(TARGETS sluice_server sluice_metrics sluice_proto EXPORT sluice-server COMPONENT development)
foreach(header IN ITEMS server.h handlers/functions.h job/error.h job/job.h)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/sluice/server/${folder}
          COMPONENT development)
endforeach()

sluice_executable(sluice SOURCES main.cc LIBRARIES sluice::server)
set_target_properties(sluice PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
