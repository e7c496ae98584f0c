#pragma once

#include <array>
#include <atomic>
#include <cstdint>

// Where a process says why it could not hand its memory to the recorder that launched it.
//
// The board is a file of the recorder's, which each process maps as it starts and passes on to the children that it
// forks. So posting needs no descriptor, no memory and no attention from the recorder, any of which may be what failed.

namespace ludus::probe {

enum class Failure : std::uint8_t {
  kFileSizeLimit,
  kNoDescriptor,
  kNoMemory,
  kSeccompFilter,
  kRecorderBusy,
  kUnreachable,
  kRefused,
  kNone,
};

struct FailureBoard {
  // Added to the name of the invitation's variable, it names the one that has the board's path. Before the path
  // comes the number of seccomp filters that the recorder runs under, which even a process without the board needs.
  static constexpr const char* kVariableSuffix = "_BOARD";

  struct Postings {
    std::atomic<std::uint32_t> count;
    std::array<std::atomic<std::int32_t>, 8> first_pids;
  };

  std::uint64_t secret;  // The invitation's.
  std::array<Postings, static_cast<std::size_t>(Failure::kNone)> postings;

  Postings& Of(Failure failure) { return postings[static_cast<std::size_t>(failure)]; }

  void Post(Failure failure, std::int32_t pid) {
    Postings& same = Of(failure);
    if (const std::uint32_t place = same.count++; place < same.first_pids.size()) same.first_pids[place] = pid;
  }
};

// What a process that has no board sends to the recorder's socket, in place of a Greeting.
struct FailureNotice {
  std::uint64_t secret;
  std::uint64_t failure;
};

}  // namespace ludus::probe
