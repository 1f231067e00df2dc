#pragma once

#include <condition_variable>
#include <memory>
#include <set>

#include "server/api/api.h"
#include "server/http/message.h"

namespace sluice {

// An error as JSON, with the HTTP status that goes with its code unless `status` is given.
Page ErrorPage(const Error& error, unsigned status = 0);

// Serves each unary method of the Api as a POST to its gRPC path, in Protobuf's JSON form.
//
// Calls are parsed, started and cancelled on two threads of its own, one for jobs and one for the
// rest. So large payloads delay neither a scrape nor an admin call.
class JsonCalls {
 public:
  JsonCalls(const Api& api, const Config& config, Timers& timers);
  // Cancels the calls that are left, and waits for them. Nothing else may hold one by then.
  ~JsonCalls();

  // None if the path is no method's.
  const Method* Find(const std::string& path) const;
  HttpAnswer Answer(const Method& method, HttpRequest request);

 private:
  class JsonCall;

  absl::StatusOr<std::shared_ptr<const Caller>> Admit(const Method& method,
                                                      const HttpRequest& request) const;

  const Api& api_;
  const uint64_t largest_job_body_;
  Allowance body_bytes_;
  Allowance job_calls_;
  Allowance other_calls_;
  const std::unique_ptr<Pool> job_thread_;
  const std::unique_ptr<Pool> other_thread_;
  std::condition_variable ended_;

  Mutex mutex_;
  std::set<std::shared_ptr<JsonCall>> started_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sluice
