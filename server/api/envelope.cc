#include "server/api/envelope.h"

#include <google/protobuf/wire_format_lite.h>

#include "absl/strings/str_cat.h"
#include "server/base/units.h"

namespace sluice {

absl::Status CheckEnvelope(google::protobuf::io::CodedInputStream& request, int payload_field,
                           size_t limit) {
  using google::protobuf::internal::WireFormatLite;
  int payload = 0;  // The size of the last, which is the one that a parser keeps.
  while (static_cast<size_t>(request.CurrentPosition() - payload) <= limit) {
    const int start = request.CurrentPosition();
    const uint32_t tag = request.ReadTag();
    if (tag == 0 || !WireFormatLite::SkipField(&request, tag)) return absl::OkStatus();
    if (tag == WireFormatLite::MakeTag(payload_field, WireFormatLite::WIRETYPE_LENGTH_DELIMITED)) {
      payload = request.CurrentPosition() - start;
    }
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "the request holds more than the limit of ", FormatBytes(static_cast<int64_t>(limit)),
      payload_field == 0 ? "" : " beside its payload; shorten its category, key or headers"));
}

}  // namespace sluice
