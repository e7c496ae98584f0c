#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>

// A process in a container may have other numbers for its threads than the recorder has, and another clock.

namespace ludus::trace {

// How far CLOCK_MONOTONIC is ahead of the machine's own in a process's time namespace. `process` is a pid, or "self".
std::int64_t MonotonicOffsetNs(const std::string& process);

// Translates the numbers by which a process knows its threads.
class ThreadNumbers {
 public:
  explicit ThreadNumbers(int pid);

  // The recorder's number for the thread. Nothing if it ended before it was first looked for.
  std::optional<int> Outside(int inner_tid);

 private:
  int pid_;
  std::optional<int> inner_pid_;
  std::unordered_map<int, int> inner_tids_;  // By outer number, of the threads that were last seen.
};

}  // namespace ludus::trace
