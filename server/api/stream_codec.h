#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "server/job/job.h"
#include "sluice/v1/jobs.pb.h"

namespace sluice {

// Reads and writes the messages of RunStream a job at a time, through one reused message each way.
// Parsing a whole request would build every job twice, and would let a few megabytes of empty jobs
// take gigabytes before they could be counted.
class StreamCodec {
 public:
  // Calls `take` with each job of a RunStreamRequest. After an error, none of them should run.
  absl::Status Read(absl::string_view request, bool& wait_for_room,
                    absl::FunctionRef<void(v1::StreamJob&)> take);
  // Appends a job's outcome to a RunStreamResponse.
  void Write(uint64_t tag, Job& job, std::string& response);

 private:
  v1::StreamJob job_;
  v1::StreamResult result_;
};

}  // namespace sluice
