#include "server/http/tls_context.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <memory>

namespace sluice {
namespace {

auto ReaderOf(const std::string& pem) {
  return std::unique_ptr<BIO, decltype(&BIO_free)>(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), &BIO_free);
}

void ForEachCertificate(const std::string& pem, auto visit) {
  const auto reader = ReaderOf(pem);
  while (X509* certificate = PEM_read_bio_X509(reader.get(), nullptr, nullptr, nullptr)) {
    visit(certificate);
    X509_free(certificate);
  }
  ERR_clear_error();
}

std::string TextOf(const ASN1_STRING* text) {
  return {reinterpret_cast<const char*>(ASN1_STRING_get0_data(text)),
          static_cast<size_t>(ASN1_STRING_length(text))};
}

}  // namespace

SSL_CTX* NewTlsContext(const Certificates& files, bool require_client_cert) {
  SSL_CTX* context = SSL_CTX_new(TLS_server_method());
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_session_id_context(context, reinterpret_cast<const unsigned char*>("s"), 1);
  ForEachCertificate(files.chain, [&, is_first = true](X509* certificate) mutable {
    std::exchange(is_first, false) ? SSL_CTX_use_certificate(context, certificate)
                                   : SSL_CTX_add1_chain_cert(context, certificate);
  });
  EVP_PKEY* key = PEM_read_bio_PrivateKey(ReaderOf(files.key).get(), nullptr, nullptr, nullptr);
  SSL_CTX_use_PrivateKey(context, key);
  EVP_PKEY_free(key);
  if (files.client_ca.empty()) return context;
  ForEachCertificate(files.client_ca, [&](X509* authority) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority);
    SSL_CTX_add_client_CA(context, authority);
  });
  SSL_CTX_set_verify(context,
                     SSL_VERIFY_PEER | (require_client_cert ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0),
                     nullptr);
  return context;
}

std::vector<std::string> ClientNames(const SSL* connection) {
  std::vector<std::string> names;
  const X509* certificate = SSL_get0_peer_certificate(connection);
  if (certificate == nullptr) return names;
  auto* alternatives = static_cast<GENERAL_NAMES*>(
      X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr));
  for (int i = 0; i < sk_GENERAL_NAME_num(alternatives); ++i) {
    int type = 0;
    const auto* value = static_cast<const ASN1_STRING*>(
        GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(alternatives, i), &type));
    if (type == GEN_DNS || type == GEN_EMAIL || type == GEN_URI) names.push_back(TextOf(value));
    if (type != GEN_IPADD) continue;
    std::string address = TextOf(value);
    const int family = address.size() == sizeof(in_addr) ? AF_INET : AF_INET6;
    address.resize(sizeof(in6_addr));
    std::array<char, INET6_ADDRSTRLEN> text{};
    names.emplace_back(inet_ntop(family, address.data(), text.data(), text.size()));
  }
  GENERAL_NAMES_free(alternatives);
  const auto* subject = X509_get_subject_name(certificate);
  if (const int place = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
      names.empty() && place >= 0) {
    names.push_back(TextOf(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, place))));
  }
  return names;
}

}  // namespace sluice
