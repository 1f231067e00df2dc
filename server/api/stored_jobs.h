#pragma once

#include "server/api/api.h"
#include "sluice/v1/jobs.pb.h"

namespace sluice {

absl::Status NoStore();
// The answer for a job that is missing, and for one that is another caller's.
absl::Status NoSuchJob(const std::string& id);
bool MayHandle(const Caller& caller, const std::string& owner);

absl::StatusOr<v1::GetJobResponse> GetJob(const Backend& backend, const Asker& asker,
                                          const v1::GetJobRequest& request);
absl::StatusOr<v1::ListJobsResponse> ListJobs(const Backend& backend, const Asker& asker,
                                              const v1::ListJobsRequest& request);
absl::StatusOr<v1::CancelJobResponse> CancelStoredJob(const Backend& backend, const Asker& asker,
                                                      const v1::CancelJobRequest& request);
absl::StatusOr<v1::RetryJobResponse> RetryJob(const Backend& backend, const Asker& asker,
                                              const v1::RetryJobRequest& request);
absl::StatusOr<v1::DeleteJobResponse> DeleteJob(const Backend& backend, const Asker& asker,
                                                const v1::DeleteJobRequest& request);

}  // namespace sluice
