#pragma once

#include <grpcpp/security/server_credentials.h>

#include <memory>

#include "server/rpc/certificate_watch.h"

namespace sluice {

// Gives each new connection the watch's current certificates. `watch` must outlive the server.
std::shared_ptr<grpc::ServerCredentials> TlsCredentials(const CertificateWatch& watch);

}  // namespace sluice
