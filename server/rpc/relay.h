#pragma once

#include <grpcpp/support/byte_buffer.h>

#include <utility>

namespace sluice {

// The messages of a forwarded call that go one way.
//
// It holds two at most, so a slow reader slows the writer. The second read is there to learn early
// that a message is the last: headers, message and end then leave in one write, and not in three.
class Relay {
 public:
  bool wants_read() const { return !reading_ && !ended_ && held_ < 2; }
  bool has_message() const { return held_ > 0; }
  // No more will come after what is held.
  bool ended() const { return ended_; }

  grpc::ByteBuffer* BeginRead() {
    reading_ = stirred_ = true;
    return &second_;
  }
  void EndRead(bool ok) {
    reading_ = false;
    ended_ = !ok;
    if (ok && ++held_ == 1) first_.Swap(&second_);
  }
  grpc::ByteBuffer Take() {
    grpc::ByteBuffer message;
    message.Swap(&first_);
    if (--held_ == 1) first_.Swap(&second_);
    return message;
  }

  // A read of something that has arrived ends within one turn of the loop. So before a write, the
  // call lingers for a turn if a read is under way that has not had one.
  bool is_settled() const { return !reading_ || (!stirred_ && !lingering_); }
  // False if it is lingering already.
  bool BeginLinger() {
    if (lingering_) return false;
    stirred_ = false;
    return lingering_ = true;
  }
  void EndLinger() { lingering_ = false; }
  // Something else has come, and the read may be about to end.
  void Stir() { stirred_ = true; }

  bool writing = false;

 private:
  grpc::ByteBuffer first_;
  grpc::ByteBuffer second_;
  int held_ = 0;
  bool reading_ = false;
  bool ended_ = false;
  bool stirred_ = false;
  bool lingering_ = false;
};

}  // namespace sluice
