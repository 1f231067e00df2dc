#pragma once

#include <memory>

#include "server/config/config.h"
#include "server/handlers/handler.h"

namespace sluice {

// The handler of a `grpc` category. It connects when the first call comes.
std::unique_ptr<Handler> MakeUpstream(const GrpcConfig& config, int64_t max_payload);

}  // namespace sluice
