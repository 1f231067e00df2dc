// However a worker's bytes are cut into reads, the frames are those that a plain parser finds.

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>
#include <tuple>

#include "server/handlers/frames.h"

namespace sluice {
namespace {

constexpr size_t kMaxBody = 100'000;
using Frames = std::vector<std::tuple<char, uint32_t, std::string, std::string>>;

uint32_t Number(const std::string& bytes, size_t at) {
  uint32_t number = 0;
  for (const unsigned char byte : bytes.substr(at, 4)) number = number << 8 | byte;
  return number;
}

Frames ParsePlainly(const std::string& bytes) {
  Frames frames;
  for (size_t at = 0; at + 13 <= bytes.size();) {
    const size_t headers = Number(bytes, at + 5);
    const size_t body = Number(bytes, at + 9);
    if (std::string("HRFXP").find(bytes[at]) == std::string::npos || headers > 32768 ||
        body > kMaxBody || at + 13 + headers + body > bytes.size()) {
      break;
    }
    frames.emplace_back(bytes[at], Number(bytes, at + 1), bytes.substr(at + 13, headers),
                        bytes.substr(at + 13 + headers, body));
    at += 13 + headers + body;
  }
  return frames;
}

Frames ParseInPieces(absl::string_view bytes, size_t piece) {
  Frames frames;
  FrameReader reader(kMaxBody);
  while (!bytes.empty() && reader.fault().empty()) {
    const std::span<char> space = reader.Space();
    const size_t count = std::min({piece++, space.size(), bytes.size()});
    if (count == 0) std::abort();
    std::copy_n(bytes.data(), count, space.data());
    bytes.remove_prefix(count);
    reader.Filled(count);
    for (Frame frame; reader.Next(frame);) {
      Headers headers;
      UnpackHeaders(frame.headers, headers).IgnoreError();
      frames.emplace_back(static_cast<char>(frame.kind), frame.id, frame.headers, "");
      reader.TakeBody(frame, std::get<3>(frames.back()));
    }
  }
  return frames;
}

}  // namespace
}  // namespace sluice

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzedDataProvider input(data, size);
  const auto piece = input.ConsumeIntegralInRange<size_t>(1, 70'000);
  // Filler between pieces of input, so that short inputs reach frames larger than the buffer.
  std::string bytes = input.ConsumeRandomLengthString();
  bytes.append(input.ConsumeIntegralInRange<size_t>(0, 120'000), 'x');
  bytes += input.ConsumeRemainingBytesAsString();
  if (sluice::ParseInPieces(bytes, piece) != sluice::ParsePlainly(bytes)) std::abort();
  return 0;
}
