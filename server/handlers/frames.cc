#include "server/handlers/frames.h"

#include <endian.h>

#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "server/job/limits.h"

namespace sluice {
namespace {

// A kind, and then an id, the size of the headers and the size of the body, big-endian.
constexpr size_t kPrefixBytes = 13;
constexpr size_t kMostHeaderBytes = size_t{32} << 10;
constexpr size_t kSmallestLoan = size_t{16} << 10;
constexpr size_t kLargestKeptBuffer = size_t{1} << 20;

uint32_t NumberAt(const char* bytes) {
  uint32_t value = 0;
  std::memcpy(&value, bytes, sizeof(value));
  return be32toh(value);
}

char* PutPrefix(char* out, FrameKind kind, size_t id, size_t header_bytes, size_t body_bytes) {
  *out++ = static_cast<char>(kind);
  for (const size_t number : {id, header_bytes, body_bytes}) {
    const uint32_t value = htobe32(static_cast<uint32_t>(number));
    std::memcpy(out, &value, sizeof(value));
    out += sizeof(value);
  }
  return out;
}

}  // namespace

std::span<char> FrameReader::Space() {
  if (large_) return std::span(large_body_).subspan(large_filled_);
  std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  return std::span(buffer_).subspan(end_);
}

bool FrameReader::Check(FrameKind kind, size_t header_bytes, size_t body_bytes) {
  using enum FrameKind;
  if (kind != kResult && kind != kFailure && kind != kFinalFailure && kind != kProgress &&
      kind != kHello) {
    fault_ = "wrote something that is not a frame to descriptor 3";
  } else if (header_bytes > kMostHeaderBytes) {
    fault_ = absl::StrCat("announced ", header_bytes, " bytes of headers, and the limit is ",
                          kMaxHeaderBytes);
  } else if (body_bytes > max_body_) {
    fault_ = absl::StrCat("announced a frame of ", body_bytes,
                          " bytes, far past the category's max_payload");
  }
  return fault_.empty();
}

bool FrameReader::Next(Frame& frame) {
  if (large_) {
    if (large_filled_ < large_body_.size()) return false;
    frame = *large_;
    large_.reset();
    return true;
  }
  const absl::string_view bytes(buffer_.data() + begin_, end_ - begin_);
  if (bytes.empty()) return false;
  frame.kind = static_cast<FrameKind>(bytes.front());
  const bool has_prefix = bytes.size() >= kPrefixBytes;
  const size_t header_bytes = has_prefix ? NumberAt(&bytes[5]) : 0;
  const size_t body_bytes = has_prefix ? NumberAt(&bytes[9]) : 0;
  const size_t body_start = kPrefixBytes + header_bytes;
  if (!Check(frame.kind, header_bytes, body_bytes) || bytes.size() < body_start) return false;

  frame.id = NumberAt(&bytes[1]);
  frame.headers = bytes.substr(kPrefixBytes, header_bytes);
  frame.body = bytes.substr(body_start, body_bytes);
  if (frame.body.size() == body_bytes) {
    begin_ += body_start + body_bytes;
    return true;
  }
  if (body_start + body_bytes <= kBufferBytes) return false;
  // The buffer is left alone until the body is whole, so the headers stay where they are.
  large_body_.reserve(body_bytes);
  large_body_.assign(frame.body.data(), frame.body.size()).resize(body_bytes);
  large_filled_ = frame.body.size();
  frame.body = large_body_;
  large_ = frame;
  begin_ = end_;
  return false;
}

void FrameReader::TakeBody(const Frame& frame, std::string& target) {
  if (frame.body.data() == large_body_.data()) {
    target = std::move(large_body_);
    std::string().swap(large_body_);
  } else {
    target.assign(frame.body.data(), frame.body.size());
  }
}

char* FrameWriter::Extend(size_t count) {
  if (own_size_ + count > own_.size()) own_.resize(2 * (own_size_ + count));
  added_ += count;
  return own_.data() + std::exchange(own_size_, own_size_ + count);
}

void FrameWriter::AddJob(const Job& job, uint32_t id, bool last) {
  using std::operator""sv;
  const absl::AlphaNum serial(job.serial);
  const absl::AlphaNum attempt(job.attempt);
  const auto for_each_piece = [&](auto visit) {
    visit(":id="sv);
    job.stored_id.empty() ? (visit(Job::IdPrefix()), visit(serial)) : visit(job.stored_id);
    visit("\0:category="sv), visit(job.category);
    visit("\0:attempt="sv), visit(attempt), visit("\0"sv);
    for (const auto& [name, value] : job.headers) {
      visit(name), visit("="sv), visit(value), visit("\0"sv);
    }
  };
  size_t header_bytes = 0;
  for_each_piece([&](const auto& piece) { header_bytes += piece.size(); });

  const bool lent = job.payload.size() >= kSmallestLoan;
  char* out = Extend(kPrefixBytes + header_bytes + (lent ? 0 : job.payload.size()));
  out = PutPrefix(out, last ? FrameKind::kLastJob : FrameKind::kJob, id, header_bytes,
                  job.payload.size());
  const auto put = [&](const auto& piece) { out = std::copy_n(piece.data(), piece.size(), out); };
  for_each_piece(put);
  if (!lent) return put(job.payload);
  loans_.push_back({own_size_, job.payload});
  added_ += job.payload.size();
}

void FrameWriter::AddCancel(uint32_t id) {
  PutPrefix(Extend(kPrefixBytes), FrameKind::kCancel, id, 0, 0);
}

absl::string_view FrameWriter::Unsent() const {
  if (at_loan()) return loans_.front().bytes;
  return {own_.data() + own_sent_,
          (loans_.empty() ? own_size_ : loans_.front().position) - own_sent_};
}

void FrameWriter::Sent(size_t count) {
  sent_ += count;
  if (at_loan()) {
    loans_.front().bytes.remove_prefix(count);
    if (loans_.front().bytes.empty()) loans_.pop_front();
  } else {
    own_sent_ += count;
  }
  if (!empty()) return;
  own_size_ = own_sent_ = 0;
  if (own_.size() > kLargestKeptBuffer) std::vector<char>().swap(own_);
}

}  // namespace sluice
