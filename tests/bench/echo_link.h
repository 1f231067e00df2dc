#pragma once

#include <arpa/inet.h>
#include <unistd.h>

#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

// Buffered input and output for the echo workers, the same for sluice's protocol and Gearman's.
// What has been written is sent when the input runs dry.
class EchoLink {
 public:
  explicit EchoLink(int descriptor) : descriptor_(descriptor) {}

  // Valid until the next call. None at the end of the input.
  std::optional<std::string_view> Read(size_t count) {
    while (end_ - begin_ < count) {
      std::memmove(input_.data(), input_.data() + begin_, end_ - begin_);
      end_ -= begin_;
      begin_ = 0;
      if (input_.size() < count) input_.resize(count);
      if (!Flush()) return std::nullopt;
      const ssize_t got = read(descriptor_, input_.data() + end_, input_.size() - end_);
      if (got <= 0) return std::nullopt;
      end_ += got;
    }
    begin_ += count;
    return std::string_view(input_.data() + begin_ - count, count);
  }
  static uint32_t Number(std::string_view bytes, size_t at) {
    uint32_t number = 0;
    std::memcpy(&number, bytes.data() + at, sizeof(number));
    return ntohl(number);
  }

  void Write(std::string_view bytes) { output_ += bytes; }
  void WriteNumber(size_t number) {
    const uint32_t wire = htonl(static_cast<uint32_t>(number));
    output_.append(reinterpret_cast<const char*>(&wire), sizeof(wire));
  }

 private:
  bool Flush() {
    for (std::string_view rest = output_; !rest.empty();) {
      const ssize_t sent = write(descriptor_, rest.data(), rest.size());
      if (sent <= 0) return false;
      rest.remove_prefix(sent);
    }
    output_.clear();
    return true;
  }

  const int descriptor_;
  std::vector<char> input_ = std::vector<char>(size_t{256} << 10);
  size_t begin_ = 0;
  size_t end_ = 0;
  std::string output_;
};

}  // namespace sluice
