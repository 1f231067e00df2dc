#pragma once

#include <prometheus/collectable.h>

#include <functional>
#include <vector>

#include "metrics/family.h"

namespace sluice {

// Single values with no labels, each read when it is scraped. Add them all before the first scrape.
class ValueCollector final : public prometheus::Collectable {
 public:
  void AddCounter(const char* name, const char* help, std::function<double()> read) {
    values_.push_back({name, help, prometheus::MetricType::Counter, std::move(read)});
  }
  void AddGauge(const char* name, const char* help, std::function<double()> read) {
    values_.push_back({name, help, prometheus::MetricType::Gauge, std::move(read)});
  }

  std::vector<prometheus::MetricFamily> Collect() const override {
    std::vector<prometheus::MetricFamily> families;
    families.reserve(values_.size());
    for (const auto& [name, help, type, read] : values_) {
      families.push_back(Scalar(name, help, type, read()));
    }
    return families;
  }

 private:
  struct Value {
    const char* name;
    const char* help;
    prometheus::MetricType type;
    std::function<double()> read;
  };

  std::vector<Value> values_;
};

}  // namespace sluice
