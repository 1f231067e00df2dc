#pragma once

#include <atomic>
#include <memory>

#include "pools/mutex.h"
#include "pools/scheduler.h"
#include "server/config/certificates.h"

namespace sluice {

// Follows the TLS files. It takes up a set only if all of it is valid, so a renewal that is half
// written or out of date leaves the old one in use. Any thread may use it.
class CertificateWatch {
 public:
  // The files are read on `pool`, which must outlive the watch.
  static absl::StatusOr<std::unique_ptr<CertificateWatch>> Start(const TlsConfig& tls,
                                                                 Timers& timers, Pool& pool);

  const TlsConfig& config() const { return tls_; }
  std::shared_ptr<const Certificates> current() const;
  WallTime expiry() const { return expiry_; }
  // How many times a look at the files has found them unusable.
  uint64_t failures() const { return failures_; }

 private:
  CertificateWatch(TlsConfig tls, Timers& timers) : tls_(std::move(tls)), scheduler_(timers) {}

  absl::Status Look();

  const TlsConfig tls_;
  std::atomic<WallTime> expiry_;
  std::atomic<uint64_t> failures_ = 0;

  mutable Mutex mutex_;
  std::shared_ptr<const Certificates> current_ ABSL_GUARDED_BY(mutex_);

  Scheduler scheduler_;
};

}  // namespace sluice
