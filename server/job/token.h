#pragma once

#include <array>
#include <string>

#include "absl/strings/string_view.h"
#include "server/base/text.h"

namespace sluice {

using Digest = std::array<unsigned char, 32>;
Digest Sha256(absl::string_view bytes);
std::string Hex(const Digest& digest);

// 256 random bits. That many need no salt and no slow hash.
std::string NewToken();

}  // namespace sluice
