#include "server/rpc/certificate_watch.h"

#include "server/base/log.h"
#include "server/base/status_macros.h"

namespace sluice {

absl::StatusOr<std::unique_ptr<CertificateWatch>> CertificateWatch::Start(const TlsConfig& tls,
                                                                          Timers& timers,
                                                                          Pool& pool) {
  constexpr Duration kInterval = std::chrono::seconds(1);
  std::unique_ptr<CertificateWatch> self(new CertificateWatch(tls, timers));
  SLUICE_RETURN_IF_ERROR(self->Look());
  const auto look = [watch = self.get(), last = std::make_shared<absl::Status>()] {
    const absl::Status status = watch->Look();
    const bool is_news = std::exchange(*last, status) != status;
    if (status.ok()) return;
    ++watch->failures_;
    if (is_news) {
      Log(LogLevel::kError, "keeping the certificate that is in use",
          {{"cause", status.message()}});
    }
  };
  SLUICE_RETURN_IF_ERROR(
      self->scheduler_.Add({.initial_delay = kInterval, .pause_between = kInterval}, pool, look)
          .status());
  return self;
}

std::shared_ptr<const Certificates> CertificateWatch::current() const {
  MutexLock lock(mutex_);
  return current_;
}

absl::Status CertificateWatch::Look() {
  SLUICE_ASSIGN_OR_RETURN(files, ReadCertificates(tls_));
  const std::shared_ptr<const Certificates> old = current();
  if (old != nullptr && *old == files && std::chrono::system_clock::now() < expiry()) {
    return absl::OkStatus();
  }
  SLUICE_ASSIGN_OR_RETURN(expiry, CheckCertificates(tls_, files));
  Log(LogLevel::kInfo, "using a certificate", {{"expires", FormatTime(expiry)}});
  MutexLock lock(mutex_);
  current_ = std::make_shared<Certificates>(std::move(files));
  expiry_ = expiry;
  return absl::OkStatus();
}

}  // namespace sluice
