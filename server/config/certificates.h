#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "server/base/units.h"
#include "server/config/config.h"

namespace sluice {

// The contents of a TlsConfig's files, as PEM.
struct Certificates {
  bool operator==(const Certificates&) const = default;

  std::string chain;
  std::string key;
  std::string client_ca;
};

absl::StatusOr<Certificates> ReadCertificates(const TlsConfig& tls);

// When the server's certificate expires. An error names the file that is damaged or cut short,
// is out of date, or does not match the key.
absl::StatusOr<WallTime> CheckCertificates(const TlsConfig& tls, const Certificates& files);
// The same for a file of certificates to trust.
absl::Status CheckAuthorities(const std::string& name, const std::string& pem);

}  // namespace sluice
