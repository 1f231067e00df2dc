#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

namespace sluice {

// The process groups of running jobs, a bit for each possible id. It lives in zero-filled memory
// that is shared with the watchdog, so that keeping it current takes no lock and no system call.
class GroupTable {
 public:
  void Add(pid_t group) { words_[group / 64] |= Bit(group); }
  void Remove(pid_t group) { words_[group / 64] &= ~Bit(group); }

  void ForEach(auto visit) const {
    for (size_t i = 0; i < words_.size(); ++i) {
      for (uint64_t word = words_[i]; word != 0; word &= word - 1) {
        visit(static_cast<pid_t>(i * 64 + std::countr_zero(word)));
      }
    }
  }

 private:
  static constexpr size_t kMostProcessIds = size_t{1} << 22;  // Linux's PID_MAX_LIMIT.
  static uint64_t Bit(pid_t group) { return uint64_t{1} << (group % 64); }

  std::array<std::atomic<uint64_t>, kMostProcessIds / 64> words_;
};

}  // namespace sluice
