#include "metrics/exposition.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <sstream>

namespace sluice {

std::string Expose(std::initializer_list<const prometheus::Collectable*> collectors) {
  std::ostringstream text;
  for (const prometheus::Collectable* collector : collectors) {
    prometheus::TextSerializer().Serialize(text, collector->Collect());
  }
  return std::move(text).str();
}

}  // namespace sluice
