#include "server/config/certificates.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "server/base/file.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"

namespace sluice {
namespace {

constexpr size_t kMaxPemBytes = size_t{1} << 20;

using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;

absl::Status Bad(const std::string& path, const auto&... why) {
  return absl::InvalidArgumentError(absl::StrCat(Quote(path), " ", why...));
}

auto Open(const std::string& pem) {
  return std::unique_ptr<BIO, decltype(&BIO_free)>(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), &BIO_free);
}

absl::StatusOr<std::vector<Certificate>> ParseAll(const std::string& path, const std::string& pem) {
  std::vector<Certificate> all;
  const auto input = Open(pem);
  while (X509* next = PEM_read_bio_X509(input.get(), nullptr, nullptr, nullptr)) {
    all.emplace_back(next, &X509_free);
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return Bad(path, "holds a certificate that is damaged or cut short");
  }
  if (all.empty()) return Bad(path, "holds no certificate in PEM form");
  return all;
}

WallTime TimeOf(const ASN1_TIME* time) {
  constexpr time_t kLatest = int64_t{1}
                             << 33;  // The year 9999 stands for no expiry, and does not fit.
  tm parts{};
  ASN1_TIME_to_tm(time, &parts);
  return std::chrono::system_clock::from_time_t(std::min(timegm(&parts), kLatest));
}

}  // namespace

absl::StatusOr<Certificates> ReadCertificates(const TlsConfig& tls) {
  SLUICE_ASSIGN_OR_RETURN(chain, ReadFile(tls.cert, kMaxPemBytes));
  SLUICE_ASSIGN_OR_RETURN(key, ReadFile(tls.key, kMaxPemBytes));
  SLUICE_ASSIGN_OR_RETURN(client_ca,
                          tls.client_ca.empty() ? "" : ReadFile(tls.client_ca, kMaxPemBytes));
  return Certificates{chain, key, client_ca};
}

absl::StatusOr<WallTime> CheckCertificates(const TlsConfig& tls, const Certificates& files) {
  const absl::Cleanup forget_errors = ERR_clear_error;
  if (!tls.client_ca.empty()) {
    SLUICE_RETURN_IF_ERROR(CheckAuthorities(tls.client_ca, files.client_ca));
  }
  SLUICE_ASSIGN_OR_RETURN(chain, ParseAll(tls.cert, files.chain));
  const X509* own = chain.front().get();
  const WallTime start = TimeOf(X509_get0_notBefore(own));
  const WallTime end = TimeOf(X509_get0_notAfter(own));
  const WallTime now = std::chrono::system_clock::now();
  if (now > end) return Bad(tls.cert, "expired at ", FormatTime(end));
  if (now < start) return Bad(tls.cert, "is not valid until ", FormatTime(start));

  const auto no_password = [](char*, int, int, void*) { return -1; };
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(Open(files.key).get(), nullptr, no_password, nullptr),
      &EVP_PKEY_free);
  if (key == nullptr) return Bad(tls.key, "holds no whole, unencrypted private key in PEM form");
  if (X509_check_private_key(own, key.get()) != 1) {
    return Bad(tls.key, "is not the key of ", Quote(tls.cert));
  }
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_method()),
                                                                  &SSL_CTX_free);
  const auto accepted = [&](const Certificate& link) {
    return (link.get() == own ? SSL_CTX_use_certificate(context.get(), link.get())
                              : SSL_CTX_add1_chain_cert(context.get(), link.get())) == 1;
  };
  if (!std::all_of(chain.begin(), chain.end(), accepted)) {
    return Bad(tls.cert, "has a key or a signature that is too weak for TLS");
  }
  return end;
}

absl::Status CheckAuthorities(const std::string& name, const std::string& pem) {
  const absl::Cleanup forget_errors = ERR_clear_error;
  return ParseAll(name, pem).status();
}

}  // namespace sluice
