#pragma once

#include <optional>
#include <string>

namespace sluice {

// Takes the value of the top-level key `payload` out of a JSON object, decoded, and leaves an empty
// string in its place. Protobuf's parser spends 10 ms on a megabyte, and this a tenth of that.
// None, with `json` unchanged, unless the value is plain base64: all else is left for that parser
// to judge.
std::optional<std::string> LiftPayload(std::string& json);

}  // namespace sluice
