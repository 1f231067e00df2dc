#pragma once

#include "server/config/config.h"
#include "server/config/reader.h"

namespace sluice {

// Reads the section `categories` into `config`, whose pools must have been read already.
void ReadCategories(Reader& reader, const Node& section, const FunctionNames& functions,
                    Config& config);

}  // namespace sluice
