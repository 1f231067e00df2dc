#include "server/cli/bench_report.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "server/base/text.h"
#include "server/cli/output.h"

namespace sluice::cli {
namespace {

struct Rank {
  const char* name;
  double percent;
};
constexpr auto kRanks =
    std::to_array<Rank>({{"p50", 50}, {"p90", 90}, {"p99", 99}, {"p999", 99.9}, {"max", 100}});

double Milliseconds(Duration time) { return Seconds(time) * 1e3; }

std::vector<std::string> Row(const char* name, const Latencies& latencies, Duration elapsed) {
  std::vector<std::string> row = {
      name, absl::StrCat(latencies.count()),
      absl::StrFormat("%.0f", static_cast<double>(latencies.count()) / Seconds(elapsed))};
  if (latencies.count() == 0) return row;
  row.push_back(absl::StrFormat("%.3fms", Milliseconds(latencies.mean())));
  for (const Rank& rank : kRanks) {
    row.push_back(absl::StrFormat("%.3fms", Milliseconds(latencies.Percentile(rank.percent))));
  }
  return row;
}

std::string JsonOf(const Latencies& latencies) {
  std::string json = absl::StrCat(R"({"mean": )", Milliseconds(latencies.mean()));
  for (const Rank& rank : kRanks) {
    absl::StrAppend(&json, ", \"", rank.name,
                    "\": ", Milliseconds(latencies.Percentile(rank.percent)));
  }
  return json + "}";
}

}  // namespace

// A bucket is a shift and the top bits that remain, as in a small floating-point number.
void Latencies::Add(Duration latency) {
  const auto nanoseconds = static_cast<uint64_t>(std::max<int64_t>(0, latency.count()));
  const int shift = std::max(0, static_cast<int>(std::bit_width(nanoseconds)) - kMantissaBits);
  ++buckets_[(static_cast<size_t>(shift) << kMantissaBits) + (nanoseconds >> shift)];
  ++count_;
  sum_seconds_ += Seconds(latency);
  max_ = std::max(max_, latency);
}

void Latencies::Merge(const Latencies& other) {
  for (size_t i = 0; i < buckets_.size(); ++i) buckets_[i] += other.buckets_[i];
  count_ += other.count_;
  sum_seconds_ += other.sum_seconds_;
  max_ = std::max(max_, other.max_);
}

Duration Latencies::mean() const {
  return Duration(count_ == 0 ? 0 : std::llround(sum_seconds_ * 1e9 / static_cast<double>(count_)));
}

Duration Latencies::Percentile(double percent) const {
  auto left = static_cast<int64_t>(std::ceil(static_cast<double>(count_) * percent / 100));
  if (left >= count_) return max_;
  for (size_t i = 0; i < buckets_.size(); ++i) {
    if (buckets_[i] < left) {
      left -= buckets_[i];
      continue;
    }
    const size_t shift = i >> kMantissaBits;
    const size_t middle = ((i - (shift << kMantissaBits)) << shift) + (size_t{1} << shift) / 2;
    return std::min(max_, Duration(middle));
  }
  return max_;
}

void BenchReport::Add(absl::StatusCode code, absl::string_view message, Duration latency) {
  if (code == absl::StatusCode::kOk) return succeeded_.Add(latency);
  if (code == absl::StatusCode::kResourceExhausted) return refused_.Add(latency);
  Failures& failures = failures_[code];
  if (failures.count++ == 0) failures.example = CleanText(message);
}

void BenchReport::Merge(const BenchReport& other) {
  succeeded_.Merge(other.succeeded_);
  refused_.Merge(other.refused_);
  for (const auto& [code, failures] : other.failures_) {
    failures_[code] = {failures_[code].count + failures.count, failures.example};
  }
}

int64_t BenchReport::failed() const {
  int64_t count = 0;
  for (const auto& [code, failures] : failures_) count += failures.count;
  return count;
}

std::string BenchReport::Text(Duration elapsed) const {
  std::string text =
      absl::StrFormat("%d jobs in %.2fs\n", succeeded_.count() + refused_.count() + failed(),
                      Seconds(elapsed)) +
      Table({{"OUTCOME", "JOBS", "PER_SECOND", "MEAN", "P50", "P90", "P99", "P99.9", "MAX"},
             Row("succeeded", succeeded_, elapsed),
             Row("refused", refused_, elapsed),
             {"failed", absl::StrCat(failed())}},
            "lrrrrrrrr");
  for (const auto& [code, failures] : failures_) {
    absl::StrAppend(&text, failures.count, " ", absl::StatusCodeToString(code),
                    ", such as: ", failures.example, "\n");
  }
  return text;
}

std::string BenchReport::Json(Duration elapsed) const {
  const auto failure = [](std::string* out, const auto& entry) {
    absl::StrAppend(out, "\"", absl::StatusCodeToString(entry.first), "\": ", entry.second.count);
  };
  return absl::StrFormat(
      R"({"seconds": %.6f, "succeeded": %d, "refused": %d, "failed": %d, "per_second": %.1f, )"
      R"("latency_ms": %s, "refusal_latency_ms": %s, "failures": {%s}})"
      "\n",
      Seconds(elapsed), succeeded_.count(), refused_.count(), failed(),
      static_cast<double>(succeeded_.count()) / Seconds(elapsed), JsonOf(succeeded_),
      JsonOf(refused_), absl::StrJoin(failures_, ", ", failure));
}

absl::Status BenchReport::Verdict() const {
  if (measured() || failures_.empty()) return absl::OkStatus();
  const auto& [code, failures] = *failures_.begin();
  return {code, "every job failed: " + failures.example};
}

}  // namespace sluice::cli
