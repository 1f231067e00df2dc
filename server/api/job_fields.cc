#include "server/api/job_fields.h"

#include <algorithm>

#include "server/base/text.h"

namespace sluice {

CallTerms::CallTerms(const Call& call) : deadline_(call.deadline()) {
  for (const char* name : kTraceHeaders) {
    const std::optional<absl::string_view> value = call.Metadata(name);
    if (value && IsUtf8(*value)) trace_headers_.emplace_back(name, *value);
  }
}

void CallTerms::AddTraceHeaders(Headers& headers) const {
  for (const auto& trace : trace_headers_) {
    const auto same_name = [&](const auto& header) {
      return header.first.size() == trace.first.size() &&
             HeaderVariable(header.first) == HeaderVariable(trace.first);
    };
    if (std::none_of(headers.begin(), headers.end(), same_name)) headers.push_back(trace);
  }
}

}  // namespace sluice
