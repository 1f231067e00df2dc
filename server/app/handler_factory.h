#pragma once

#include <memory>
#include <stop_token>

#include "absl/status/statusor.h"
#include "server/config/config.h"
#include "server/handlers/functions.h"
#include "server/handlers/handler.h"
#include "server/process/watchdog.h"

namespace sluice {

// Makes the handler that a category asks for. It must outlive them all.
class HandlerFactory {
 public:
  explicit HandlerFactory(const Functions& functions) : functions_(functions) {}

  absl::StatusOr<std::unique_ptr<Handler>> Make(const std::string& name,
                                                const CategoryConfig& category);
  // Ends every worker, busy or not.
  void Abort() { abort_.request_stop(); }

 private:
  const Functions& functions_;
  Watchdog watchdog_;
  std::stop_source abort_;
};

}  // namespace sluice
