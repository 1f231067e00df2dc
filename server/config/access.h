#pragma once

#include "server/config/config.h"
#include "server/config/reader.h"

namespace sluice {

// The sections that say who may reach the server, and how much of it they may hold. `tls` must be
// read before `auth`.
void ReadTls(Reader& reader, const Node& section, Config& config);
void ReadAuth(Reader& reader, const Node& section, Config& config);
void ReadLimits(Reader& reader, const Node& section, ClientLimits& limits);

}  // namespace sluice
