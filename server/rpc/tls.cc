#include "server/rpc/tls.h"

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>

#if __has_include(<grpc/credentials.h>)
#include <grpc/credentials.h>
#endif

namespace sluice {
namespace {

// gRPC's own file watcher would take up an expired certificate, and its API is deprecated. The C
// API that asks at each handshake has no C++ wrapper, so this is one.
class Fetcher {
 public:
  explicit Fetcher(const CertificateWatch& watch) : watch_(watch) {}

 protected:
  grpc_server_credentials* MakeCredentials() {
    const TlsConfig& tls = watch_.config();
    auto request = GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE;
    if (!tls.client_ca.empty()) {
      request = tls.require_client_cert ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                                        : GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY;
    }
    return grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(request, &Fetch, this));
  }

 private:
  static grpc_ssl_certificate_config_reload_status Fetch(
      void* fetcher, grpc_ssl_server_certificate_config** config) {
    Fetcher& self = *static_cast<Fetcher*>(fetcher);
    const std::shared_ptr<const Certificates> files = self.watch_.current();
    MutexLock lock(self.mutex_);
    if (std::exchange(self.given_, files) == files) {
      return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    }
    const grpc_ssl_pem_key_cert_pair pair{files->key.c_str(), files->chain.c_str()};
    // gRPC wants some authority even when it asks clients for no certificate.
    *config = grpc_ssl_server_certificate_config_create(
        files->client_ca.empty() ? pair.cert_chain : files->client_ca.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  const CertificateWatch& watch_;
  Mutex mutex_;
  std::shared_ptr<const Certificates> given_ ABSL_GUARDED_BY(mutex_);
};

#if __has_include(<grpc/credentials.h>)
class WatchedCredentials final : private Fetcher, public grpc::ServerCredentials {
 public:
  explicit WatchedCredentials(const CertificateWatch& watch)
      : Fetcher(watch), ServerCredentials(MakeCredentials()) {}
};
#else
class WatchedCredentials final : private Fetcher, public grpc::ServerCredentials {
 public:
  using Fetcher::Fetcher;
  ~WatchedCredentials() override { grpc_server_credentials_release(credentials_); }
  void SetAuthMetadataProcessor(
      const std::shared_ptr<grpc::AuthMetadataProcessor>& /*processor*/) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    return grpc_server_add_http2_port(server, address.c_str(), credentials_);
  }

  grpc_server_credentials* const credentials_ = MakeCredentials();
};
#endif

}  // namespace

std::shared_ptr<grpc::ServerCredentials> TlsCredentials(const CertificateWatch& watch) {
  return std::make_shared<WatchedCredentials>(watch);
}

}  // namespace sluice
