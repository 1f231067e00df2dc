# One target a folder. Each uses only those listed before it.
sluice_library(base
  SOURCES base/log.cc base/text.cc base/units.cc
  PUBLIC sluice::pools absl::str_format absl::time
  PRIVATE spdlog::spdlog)
target_include_directories(sluice_base SYSTEM PRIVATE ${BEAST_INCLUDE_DIR})

sluice_library(job
  SOURCES job/job.cc
  PUBLIC sluice::base
  PRIVATE absl::random_random)

sluice_library(config
  SOURCES config/address.cc config/categories.cc config/config.cc config/load.cc
          config/pool_settings.cc config/reader.cc config/yaml.cc
  PUBLIC sluice::job sluice::proto
  PRIVATE yaml-cpp::yaml-cpp)

sluice_library(process
  SOURCES process/child.cc process/init.cc process/run_to_end.cc process/watchdog.cc
  PUBLIC sluice::base)

sluice_library(handlers
  SOURCES handlers/builtins.cc handlers/command.cc
  PUBLIC sluice::config sluice::process
  PRIVATE OpenSSL::Crypto)

sluice_library(dispatch
  SOURCES dispatch/dispatcher.cc dispatch/routes.cc dispatch/ticket.cc
  PUBLIC sluice::handlers sluice::metrics
  PRIVATE absl::random_random)

sluice_library(control
  SOURCES control/control.cc
  PUBLIC sluice::dispatch)

sluice_library(api
  SOURCES api/admin.cc api/api.cc api/gate.cc api/health.cc api/run.cc api/run_stream.cc
  PUBLIC sluice::control)

sluice_library(rpc
  SOURCES rpc/library_setup.cc rpc/listen_probe.cc rpc/loop.cc rpc/rpc_server.cc
          rpc/server_call.cc rpc/status.cc rpc/stream_call.cc
          rpc/unary_call.cc
  PUBLIC sluice::api
  PRIVATE gRPC::grpc++ gRPC::grpc++_reflection)

sluice_library(http
  SOURCES http/http_server.cc
  PUBLIC sluice::config)
target_include_directories(sluice_http SYSTEM PRIVATE ${BEAST_INCLUDE_DIR})

sluice_library(app
  SOURCES app/serve.cc app/signals.cc
  PUBLIC sluice::config
  PRIVATE sluice::http sluice::rpc)

sluice_library(cli
  SOURCES cli/bench.cc cli/bench_report.cc cli/cli.cc cli/client.cc cli/health.cc cli/input.cc
          cli/line_reader.cc cli/output.cc cli/pools.cc cli/resize.cc cli/run.cc
          cli/run_lines.cc cli/serve.cc
  PRIVATE sluice::app sluice::rpc CLI11::CLI11 gRPC::grpc++)
set_source_files_properties(cli/cli.cc PROPERTIES
  COMPILE_DEFINITIONS SLUICE_VERSION="${PROJECT_VERSION}")

sluice_executable(sluice SOURCES main.cc LIBRARIES sluice::cli)
set_target_properties(sluice PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
