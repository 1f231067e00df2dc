#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/status.h>

#include "server/job/error.h"

namespace sluice {

// The status for `error`, with google.rpc.ErrorInfo and RetryInfo as its details. A retry hint is
// also added to the call's trailers, where stock clients look for it.
grpc::Status ToGrpcStatus(const Error& error, grpc::ServerContext& context);

}  // namespace sluice
