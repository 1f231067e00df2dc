#pragma once

#include <cstddef>
#include <cstdint>

// What callers may send. docs/limits.md says what happens past each limit.
namespace sluice {

// Room in a message for all that is not the payload or the result.
inline constexpr int64_t kEnvelopeBytes = int64_t{16} << 10;
// A stock gRPC client receives 4 MiB at most.
inline constexpr int64_t kDefaultMaxPayload = (int64_t{4} << 20) - kEnvelopeBytes;
inline constexpr int64_t kHighestMaxPayload = int64_t{256} << 20;
// How far past the largest `max_payload` a message is still read. So most oversized payloads get
// our error, which names the category and the setting, and a reload can raise the limit by this
// much.
inline constexpr int64_t kPayloadHeadroom = int64_t{28} << 20;

// All of a request but its payload. It is checked before parsing, which can take a hundred times
// the memory of its input.
inline constexpr size_t kMaxJobFieldBytes = size_t{64} << 10;
inline constexpr size_t kMaxOtherRequestBytes = size_t{1} << 20;

inline constexpr size_t kMaxCategoryBytes = 256;
inline constexpr size_t kMaxKeyBytes = 256;
inline constexpr size_t kMaxHeaders = 64;
inline constexpr size_t kMaxHeaderBytes = size_t{8} << 10;  // All names and values together.
inline constexpr size_t kMaxJobsPerMessage = 16384;
inline constexpr int kMaxJobsPerBatch = 10000;
inline constexpr size_t kMaxBatchFieldBytes = size_t{4} << 20;  // All but its payloads.

// Percent-encoded, and repeated in the details, this still fits gRPC's 8 KiB of metadata.
inline constexpr size_t kMaxErrorBytes = 1400;

}  // namespace sluice
