#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/job/job.h"

namespace sluice {

// The worker protocol, as docs/workers.md gives it. Nothing here does input or output.

inline constexpr uint32_t kWorkerProtocolVersion = 1;

enum class FrameKind : char {
  // To a worker.
  kJob = 'j',
  kLastJob = 'J',  // Of its hand-off.
  kCancel = 'C',
  // From a worker.
  kHello = 'H',  // Its id is the version.
  kResult = 'R',
  kFailure = 'F',
  kFinalFailure = 'X',
  kProgress = 'P',
};

// Its text is valid until the reader is next used.
struct Frame {
  FrameKind kind{};
  uint32_t id = 0;
  absl::string_view headers;
  absl::string_view body;
};

// Cuts what a worker writes into frames. A large body is received where it will stay.
class FrameReader {
 public:
  explicit FrameReader(size_t max_body) : max_body_(max_body) {}

  // Where the next bytes go. Call it only when Next has no frame to give.
  std::span<char> Space();
  void Filled(size_t count) { (large_ ? large_filled_ : end_) += count; }

  // False if no whole frame is there. After that, a `fault` means that none will ever be.
  bool Next(Frame& frame);
  // Completes "the worker ...". Empty while there is none.
  const std::string& fault() const { return fault_; }
  bool inside_a_frame() const { return large_.has_value() || begin_ != end_; }
  // Puts the body of the frame that Next just gave in `target`, with no copy if it is large.
  void TakeBody(const Frame& frame, std::string& target);

 private:
  static constexpr size_t kBufferBytes = size_t{64} << 10;

  bool Check(FrameKind kind, size_t header_bytes, size_t body_bytes);

  const size_t max_body_;
  std::vector<char> buffer_ = std::vector<char>(kBufferBytes);
  size_t begin_ = 0;
  size_t end_ = 0;
  std::optional<Frame> large_;  // A frame whose body is still coming, into `large_body_`.
  std::string large_body_;
  size_t large_filled_ = 0;
  std::string fault_;
};

// What is still to be written to a worker. A large payload is sent from where it is, so its job
// must outlive the sending.
class FrameWriter {
 public:
  void AddJob(const Job& job, uint32_t id, bool last);
  void AddCancel(uint32_t id);

  // Counts of bytes since the start.
  uint64_t added() const { return added_; }
  uint64_t sent() const { return sent_; }
  bool empty() const { return sent_ == added_; }

  // The next run of bytes.
  absl::string_view Unsent() const;
  void Sent(size_t count);

 private:
  struct Loan {
    size_t position;  // In `own_`.
    absl::string_view bytes;
  };

  bool at_loan() const { return !loans_.empty() && loans_.front().position == own_sent_; }
  char* Extend(size_t count);

  std::vector<char> own_;
  size_t own_size_ = 0;
  size_t own_sent_ = 0;
  std::deque<Loan> loans_;
  uint64_t added_ = 0;
  uint64_t sent_ = 0;
};

}  // namespace sluice
