#pragma once

#include <utility>

#include "server/api/exchange.h"
#include "server/dispatch/ticket.h"
#include "sluice/v1/jobs.pb.h"

// The fields that Run, RunStream and Submit have in common.
namespace sluice {

// What a call gives to each of its jobs.
class CallTerms {
 public:
  explicit CallTerms(const Call& call);

  void Apply(auto& ticket) const {
    ticket.terms.deadline = deadline_;
    if (!trace_headers_.empty()) AddTraceHeaders(ticket.job.headers);
  }

 private:
  void AddTraceHeaders(Headers& headers) const;

  const TimePoint deadline_;
  Headers trace_headers_;
};

// Moves a RunRequest, a StreamJob or a SubmitRequest into a ticket, or the like of one.
void TakeRequest(auto& request, const CallTerms& call, auto& ticket) {
  Job& job = ticket.job;
  job.category = request.category();
  job.payload = std::move(*request.mutable_payload());
  for (const auto& header : request.headers()) {
    job.headers.emplace_back(header.first, header.second);
  }
  if (!request.key().empty()) ticket.key = request.key();
  if (request.priority() == v1::PRIORITY_HIGH) ticket.terms.priority = Priority::kHigh;
  if (request.priority() == v1::PRIORITY_LOW) ticket.terms.priority = Priority::kLow;
  call.Apply(ticket);
}

// Moves a job's result into a RunResponse or a StreamResult.
void GiveResult(Job& job, auto& response) {
  *response.mutable_result() = std::move(job.result);
  for (auto& [name, value] : job.response_headers) {
    (*response.mutable_headers())[name] = std::move(value);
  }
}

}  // namespace sluice
