# One target a folder, made of every source in it. Each uses only those listed before it.
function(sluice_folder name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cc)
  sluice_library(${name} SOURCES ${sources} ${ARGN})
endfunction()

sluice_folder(base PUBLIC sluice::pools absl::str_format absl::time PRIVATE spdlog::spdlog)
target_include_directories(sluice_base SYSTEM PRIVATE ${BEAST_INCLUDE_DIR})

sluice_folder(job PUBLIC sluice::base OpenSSL::Crypto PRIVATE absl::random_random)

sluice_folder(config PUBLIC sluice::job sluice::proto PRIVATE OpenSSL::SSL yaml-cpp::yaml-cpp)
file(GLOB presets CONFIGURE_DEPENDS config/presets/*.yaml)
sluice_embed(sluice_config presets ${presets})

sluice_folder(store PUBLIC sluice::config PRIVATE SQLite::SQLite3)
sluice_folder(process PUBLIC sluice::base)
sluice_folder(handlers PUBLIC sluice::config sluice::process)
sluice_folder(dispatch PUBLIC sluice::handlers sluice::metrics PRIVATE absl::random_random)
sluice_folder(control PUBLIC sluice::dispatch sluice::store)
sluice_folder(api PUBLIC sluice::control)
sluice_folder(rpc PUBLIC sluice::api PRIVATE gRPC::grpc++ gRPC::grpc++_reflection)

sluice_folder(http PUBLIC sluice::config)
target_include_directories(sluice_http SYSTEM PRIVATE ${BEAST_INCLUDE_DIR})

sluice_folder(app PUBLIC sluice::config PRIVATE sluice::http sluice::rpc)

sluice_folder(cli PRIVATE sluice::app sluice::rpc CLI11::CLI11 gRPC::grpc++)
set_source_files_properties(cli/parser.cc PROPERTIES
  COMPILE_DEFINITIONS SLUICE_VERSION="${PROJECT_VERSION}")

sluice_executable(sluice SOURCES main.cc LIBRARIES sluice::cli)
set_target_properties(sluice PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
