#pragma once

#include <memory>
#include <string>

#include "server/config/config.h"
#include "server/handlers/frames.h"
#include "server/handlers/worker_log.h"
#include "server/process/watchdog.h"

namespace sluice {

// One worker: its process, and the socket that is its descriptor 3. One thread has it at a time,
// but any may poll its descriptors and use its logs.
class WorkerProcess {
 public:
  // How long Receive may block. A stop is noticed this late at most.
  static constexpr Duration kLongestBlock = std::chrono::milliseconds(8);

  struct Ending {
    std::string how;  // Completes "the worker ...".
    std::string last_words;
  };

  static absl::StatusOr<std::unique_ptr<WorkerProcess>> Spawn(Watchdog& watchdog,
                                                              const CommandConfig& command,
                                                              const std::string& category, int nice,
                                                              size_t max_body);

  int socket() const { return socket_.get(); }
  int exit_descriptor() const { return child_.exit_descriptor(); }
  WorkerLog& output() { return output_; }
  WorkerLog& errors() { return errors_; }
  FrameReader& reader() { return reader_; }
  FrameWriter& writer() { return writer_; }

  // Reserves `count` frame ids and returns the first.
  uint32_t TakeIds(size_t count) {
    return static_cast<uint32_t>(std::exchange(jobs_, jobs_ + count) + 1);
  }
  uint64_t jobs() const { return jobs_; }

  // Writes as much of `writer` as the socket takes.
  void Send();
  // Reads once into `reader`, and returns whether anything came.
  bool Receive(bool block);
  // True once all that the worker will ever write has been received.
  bool at_end() const { return at_end_; }
  // How many of the bytes that were sent it has not read.
  uint64_t Unread() const;

  // Of the worker's own process, and not its children. CPU time is that since the last call.
  Duration TakeCpuTime();
  // While it is polite, its waking does not preempt the thread that woke it. On a Unix socket each
  // read wakes the other side too, so that spares a rapid worker nearly half its context switches.
  // Beside work that hogs the processors it would wait for a turn, so it suits no other.
  void SetPolite(bool polite);
  int64_t ResidentBytes() const;

  // Asks it to exit, by ending its input.
  void Dismiss() const;
  // Waits up to `patience` for it to exit, and then kills all of its group. Call it once at most.
  Ending End(Duration patience);
  bool has_ended() const { return child_.pid() == 0; }

 private:
  WorkerProcess(Child child, Descriptor socket, Descriptor far_end, Pipe output, Pipe errors,
                const std::string& category, size_t max_body);

  Child child_;
  const Descriptor socket_;
  const Descriptor far_end_;  // Kept for Unread. So it is the exit that tells of the end.
  WorkerLog output_;
  WorkerLog errors_;
  FrameReader reader_;
  FrameWriter writer_;
  bool at_end_ = false;
  bool polite_ = false;
  uint64_t jobs_ = 0;
  Duration cpu_time_{};
};

}  // namespace sluice
