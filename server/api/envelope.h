#pragma once

#include <google/protobuf/io/coded_stream.h>

#include "absl/status/status.h"

namespace sluice {

// INVALID_ARGUMENT if a serialised request holds more than `limit` bytes beside the field with the
// number `payload_field`. It stops reading there. Malformed input is left for the parser to find.
absl::Status CheckEnvelope(google::protobuf::io::CodedInputStream& request, int payload_field,
                           size_t limit);

// The same for a SubmitBatchRequest, whose jobs are counted too.
absl::Status CheckBatchEnvelope(google::protobuf::io::CodedInputStream& request);
absl::Status BatchTooLong();

}  // namespace sluice
