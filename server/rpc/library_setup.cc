#include "server/rpc/library_setup.h"

#include <google/protobuf/stubs/common.h>
#include <grpc/support/log.h>

#include "absl/synchronization/mutex.h"
#include "server/base/log.h"

#if GOOGLE_PROTOBUF_VERSION >= 4022000
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_sink_registry.h"
#else
#include <google/protobuf/stubs/logging.h>
#endif

namespace sluice {
namespace {

// A caller can make the libraries complain, with a string that is not UTF-8 for one.
void LogFromLibrary(absl::string_view message) {
  static LogThrottle throttle;
  if (throttle.Allow()) Log(LogLevel::kWarning, "a library reports", {{"text", message}});
}

#if GOOGLE_PROTOBUF_VERSION >= 4022000
void RedirectLogs() {
  class Sink final : public absl::LogSink {
    void Send(const absl::LogEntry& entry) override {
      if (entry.log_severity() > absl::LogSeverity::kInfo) LogFromLibrary(entry.text_message());
    }
  };
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  static auto* const sink = new Sink;
  absl::AddLogSink(sink);
}
#else
void RedirectLogs() {
  gpr_set_log_function([](gpr_log_func_args* entry) { LogFromLibrary(entry->message); });
  google::protobuf::SetLogHandler([](google::protobuf::LogLevel, const char*, int,
                                     const std::string& message) { LogFromLibrary(message); });
}
#endif

}  // namespace

void SetUpLibraries() {
  // Debian builds Abseil with deadlock detection on, which makes each of gRPC's locks slow.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  RedirectLogs();
}

}  // namespace sluice
