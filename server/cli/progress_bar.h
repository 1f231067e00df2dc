#pragma once

#include <unistd.h>

#include <algorithm>
#include <string>

#include "absl/strings/str_format.h"
#include "pools/clock.h"

namespace sluice::cli {

// A bar on the last line of a terminal. Where standard error is no terminal it shows nothing.
class ProgressBar {
 public:
  ~ProgressBar() { Clear(); }

  void Show(double fraction, const std::string& text) const {
    constexpr int kWidth = 30;
    const auto filled = static_cast<size_t>(std::clamp(fraction, 0.0, 1.0) * kWidth);
    if (enabled_) {
      absl::FPrintF(stderr, "\r[%-*s] %s\x1b[K", kWidth, std::string(filled, '#'), text);
    }
  }
  void Clear() const {
    if (enabled_) absl::FPrintF(stderr, "\r\x1b[K");
  }

 private:
  const bool enabled_ = isatty(STDERR_FILENO) != 0;
};

}  // namespace sluice::cli
