#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "pools/clock.h"
#include "pools/context.h"
#include "server/job/error.h"

namespace sluice {

// One request, and what its handler made of it.
struct Job {
  // Reserves `count` serial numbers and returns the first.
  static uint64_t TakeSerials(size_t count);

  // Unique across servers and restarts. Built on each call, because most jobs never need it.
  std::string id() const { return stored_id.empty() ? IdOf(serial) : stored_id; }
  static std::string IdOf(uint64_t serial);
  // An id is this, and then the serial number.
  static const std::string& IdPrefix();
  // None if `id` is not one of this process's.
  static std::optional<uint64_t> SerialOf(absl::string_view id);

  // Signalled when nobody wants the outcome any longer. The job holds its slot until its handler
  // returns, so long work should watch this.
  const std::stop_token& stop_token() const { return *stop; }
  // From 0 to 1. Listings show it. Any thread may call it.
  void ReportProgress(float fraction) { progress.store(fraction, std::memory_order_relaxed); }

  // A handler calls one of these, once.
  void Succeed(std::string bytes) {
    result = std::move(bytes);
    answered = true;
  }
  // `cause` may be logged. `detail` may hold a caller's data, and goes
  // to the caller alone. If it is too long its end is kept. `final` says not to try again.
  void Fail(absl::string_view cause, absl::string_view detail = "", bool final = false);

  uint64_t serial = 0;
  std::string stored_id;  // Empty unless it comes from the store.
  std::string category;   // As the caller wrote it.
  std::string payload;    // The handler may move from it.
  Headers headers;
  int attempt = 1;
  const std::stop_token* stop = nullptr;  // Set while it runs.

  std::atomic<float> progress = -1;  // Negative until it is reported.
  bool answered = false;
  std::string result;
  Headers response_headers;
  std::unique_ptr<Error> error;
  Duration child_cpu_time{};
};

// Headers that a call's metadata gives to its jobs, and that go on to services under these names.
inline constexpr std::array kTraceHeaders = {"traceparent", "x-request-id"};

// INVALID_ARGUMENT for headers that are past a limit, or that no handler could be given.
absl::Status CheckHeaders(const Headers& headers);

// To and from `name=value` pairs that each end with a NUL. Unpacking does not check them.
std::string PackHeaders(const Headers& headers);
absl::Status UnpackHeaders(absl::string_view bytes, Headers& headers);

// The environment variable that holds a header: `x-trace.id` is in SLUICE_HEADER_X_TRACE_ID.
std::string HeaderVariable(absl::string_view name);

}  // namespace sluice
