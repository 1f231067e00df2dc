#pragma once

#include <prometheus/collectable.h>

#include <initializer_list>
#include <string>

namespace sluice {

inline constexpr char kExpositionContentType[] = "text/plain; version=0.0.4; charset=utf-8";

// The collectors' current values, in Prometheus's text format.
std::string Expose(std::initializer_list<const prometheus::Collectable*> collectors);

}  // namespace sluice
