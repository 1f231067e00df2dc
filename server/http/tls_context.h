#pragma once

#include <openssl/types.h>

#include <string>
#include <vector>

#include "server/config/certificates.h"

namespace sluice {

// The caller owns it. The files must have passed CheckCertificates.
SSL_CTX* NewTlsContext(const Certificates& files, bool require_client_cert);

// As gRPC names a client: by its certificate's alternative names, or else its common name.
std::vector<std::string> ClientNames(const SSL* connection);

}  // namespace sluice
