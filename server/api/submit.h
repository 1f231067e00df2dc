#pragma once

#include <memory>

#include "server/api/api.h"

namespace sluice {

std::unique_ptr<UnaryExchange> OpenSubmit(const Backend& backend);
std::unique_ptr<UnaryExchange> OpenSubmitBatch(const Backend& backend);

}  // namespace sluice
