#pragma once

#include <memory>
#include <string>

#include "server/dispatch/routes.h"
#include "server/job/job.h"

namespace sluice {

// What is wrong with a job, whichever way it came in. Null if nothing is. `route` may be null.
std::unique_ptr<Error> CheckJob(const Job& job, const std::string& key, bool forwarded,
                                const Route* route, const Caller& caller);

}  // namespace sluice
