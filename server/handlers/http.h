#pragma once

#include <memory>

#include "server/config/config.h"
#include "server/handlers/handler.h"

namespace sluice {

// Posts each payload to a URL. The body of a 2xx response, up to `max_result` bytes, is the result.
std::unique_ptr<Handler> MakeHttp(HttpConfig config, int64_t max_result);

}  // namespace sluice
