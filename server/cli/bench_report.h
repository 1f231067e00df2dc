#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "pools/clock.h"

namespace sluice::cli {

// Percentiles to within 2%, in constant memory.
class Latencies {
 public:
  void Add(Duration latency);
  void Merge(const Latencies& other);

  int64_t count() const { return count_; }
  Duration mean() const;
  Duration Percentile(double percent) const;

 private:
  static constexpr int kMantissaBits = 6;

  int64_t count_ = 0;
  double sum_seconds_ = 0;
  Duration max_{};
  std::array<int64_t, size_t{64} << kMantissaBits> buckets_{};
};

// What became of the jobs that a benchmark sent. Only successes count toward the rate.
class BenchReport {
 public:
  void Add(absl::StatusCode code, absl::string_view message, Duration latency);
  void Merge(const BenchReport& other);

  std::string Text(Duration elapsed) const;
  std::string Json(Duration elapsed) const;
  bool measured() const { return succeeded_.count() + refused_.count() > 0; }
  // An error if jobs were sent and all of them failed.
  absl::Status Verdict() const;

 private:
  struct Failures {
    int64_t count = 0;
    std::string example;
  };

  int64_t failed() const;

  Latencies succeeded_;
  Latencies refused_;
  std::map<absl::StatusCode, Failures> failures_;
};

}  // namespace sluice::cli
