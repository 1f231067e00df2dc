#pragma once

#include <prometheus/metric_family.h>

#include <string>
#include <vector>

#include "pools/snapshot.h"

namespace sluice {

using Labels = std::vector<prometheus::ClientMetric::Label>;

// Adds a series to a counter or a gauge.
void AddSeries(prometheus::MetricFamily& family, Labels labels, double value);
void AddSeries(prometheus::MetricFamily& family, Labels labels, const Histogram& histogram);

// A counter or gauge with one series and no labels.
prometheus::MetricFamily Scalar(std::string name, std::string help, prometheus::MetricType type,
                                double value);

}  // namespace sluice
