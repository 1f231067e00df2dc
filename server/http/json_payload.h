#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"

namespace sluice {

// The payloads of a request's jobs. Protobuf's parser spends 10 ms on a megabyte of them, and this
// a tenth of that. It also passes over spaces, and so would run text that was never encoded.
struct LiftedPayloads {
  int jobs = 0;
  std::map<int, std::string> by_job;
};

// Takes them out of `json`, decoded, and leaves empty strings in their places. The job is the whole
// object, or with `is_batch` each object in its list. A value with an escape in it, and all that is
// malformed in another way, is left for the parser.
absl::StatusOr<LiftedPayloads> LiftPayloads(std::string& json, bool is_batch);

}  // namespace sluice
