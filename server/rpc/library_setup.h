#pragma once

namespace sluice {

// Sets process-wide options of Abseil, gRPC and Protobuf. Call it before any of them is used.
void SetUpLibraries();

}  // namespace sluice
