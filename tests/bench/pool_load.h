#pragma once

#include <chrono>
#include <cstdio>

// The load that every pool gets: one producer, two threads, tasks that do nothing.
namespace sluice::bench {

inline constexpr int kThreads = 2;
inline constexpr int kTasks = 5'120'000;

// `run` makes a pool, submits kTasks tasks and waits for them all. Prints tasks a second for the
// second of two runs, since the first pays for fresh memory.
void PrintRate(auto run) {
  run();
  const auto start = std::chrono::steady_clock::now();
  run();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  std::printf("%.0f\n", kTasks / elapsed.count());
}

}  // namespace sluice::bench
