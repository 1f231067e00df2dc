#pragma once

#include <utility>

#include "server/dispatch/ticket.h"
#include "sluice/v1/jobs.pb.h"

// The fields that Run and RunStream have in common.
namespace sluice {

// Moves a RunRequest or a StreamJob into a ticket.
void TakeRequest(auto& request, TimePoint deadline, Ticket& ticket) {
  Job& job = ticket.job;
  job.category = request.category();
  job.payload = std::move(*request.mutable_payload());
  for (const auto& header : request.headers())
    job.headers.emplace_back(header.first, header.second);
  if (!request.key().empty()) ticket.key = request.key();
  if (request.priority() == v1::PRIORITY_HIGH) ticket.terms.priority = Priority::kHigh;
  if (request.priority() == v1::PRIORITY_LOW) ticket.terms.priority = Priority::kLow;
  ticket.terms.deadline = deadline;
}

// Moves a job's result into a RunResponse or a StreamResult.
void GiveResult(Job& job, auto& response) {
  *response.mutable_result() = std::move(job.result);
  for (auto& [name, value] : job.response_headers) {
    (*response.mutable_headers())[name] = std::move(value);
  }
}

}  // namespace sluice
