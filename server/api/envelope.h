#pragma once

#include <google/protobuf/io/coded_stream.h>

#include "absl/status/status.h"
#include "server/api/api.h"

namespace sluice {

// INVALID_ARGUMENT if a serialised request holds more than `limit` bytes beside the field with the
// number `payload_field`. It stops reading there. Malformed input is left for the parser to find.
absl::Status CheckEnvelope(google::protobuf::io::CodedInputStream& request, int payload_field,
                           size_t limit);

// The same with a unary method's limits. A request up to `EnvelopeLimit` needs no check.
size_t EnvelopeLimit(const Method& method);
absl::Status CheckEnvelope(google::protobuf::io::CodedInputStream& request, const Method& method);
absl::Status BatchTooLong();

}  // namespace sluice
