#include "metrics/family.h"

#include <limits>
#include <utility>

namespace sluice {

void AddSeries(prometheus::MetricFamily& family, Labels labels, double value) {
  prometheus::ClientMetric& series = family.metric.emplace_back();
  series.label = std::move(labels);
  (family.type == prometheus::MetricType::Counter ? series.counter.value : series.gauge.value) =
      value;
}

void AddSeries(prometheus::MetricFamily& family, Labels labels, const Histogram& histogram) {
  prometheus::ClientMetric& series = family.metric.emplace_back();
  series.label = std::move(labels);
  series.histogram.sample_sum = histogram.sum_seconds;
  for (size_t i = 0; i < histogram.counts.size(); ++i) {
    auto& bucket = series.histogram.bucket.emplace_back();
    bucket.cumulative_count = series.histogram.sample_count += histogram.counts[i];
    bucket.upper_bound = i < Histogram::kBounds.size() ? Seconds(Histogram::kBounds[i])
                                                       : std::numeric_limits<double>::infinity();
  }
}

prometheus::MetricFamily Scalar(std::string name, std::string help, prometheus::MetricType type,
                                double value) {
  prometheus::MetricFamily family{std::move(name), std::move(help), type};
  AddSeries(family, {}, value);
  return family;
}

}  // namespace sluice
