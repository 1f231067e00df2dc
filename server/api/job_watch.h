#pragma once

#include <memory>

#include "server/api/api.h"

namespace sluice {

std::unique_ptr<UnaryExchange> OpenWaitJob(const Backend& backend);
std::unique_ptr<StreamExchange> OpenWatchJob(const Backend& backend, StreamCall& call);

}  // namespace sluice
