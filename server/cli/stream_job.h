#pragma once

#include "sluice/v1/jobs.pb.h"

namespace sluice::cli {

// The same job as `request`, to be sent on a stream.
inline v1::StreamJob ToStreamJob(const v1::RunRequest& request) {
  v1::StreamJob job;
  job.set_category(request.category());
  job.set_payload(request.payload());
  *job.mutable_headers() = request.headers();
  job.set_priority(request.priority());
  job.set_key(request.key());
  return job;
}

}  // namespace sluice::cli
