#pragma once

#include <cstdint>
#include <string_view>

#include "libtrace/model/trace.hpp"

namespace ludus::trace::perfetto {

// What a descriptor says about a process or a thread.
struct Task {
  bool is_thread = false;
  std::int64_t pid = 0;
  std::int64_t tid = 0;
  std::string_view name{};
  // What the deltas of legacy events start from.
  std::int64_t time_us = 0;
  std::int64_t thread_time_us = 0;
  std::int64_t instructions = 0;

  // Throws Malformed.
  static Task Parse(std::string_view descriptor, bool is_thread);
};

// The processes and threads of one run. The system reuses their numbers, and a second uuid for a number is the sign of
// that: it starts a new task, which keeps the number and has the count of its owners as the detail of its key.
class Tasks {
 public:
  Tasks(Trace& trace, std::uint32_t run) : trace_(trace), run_(run) {}

  // With no uuid, these give the number's latest owner.
  TrackId Process(std::int64_t pid, std::uint64_t uuid = 0);
  TrackId Thread(TrackId process, std::int64_t tid, std::uint64_t uuid = 0);
  TrackId MainThread(TrackId process);
  // The process of a thread whose parent has this uuid and has not been described yet.
  TrackId AwaitedProcess(std::int64_t pid, std::uint64_t uuid);

 private:
  struct Owner {
    TrackId track{};
    std::uint32_t count = 1;
    std::uint64_t uuid = 0;
  };

  TrackId OwnerOf(TrackId first, std::uint64_t uuid);

  Trace& trace_;
  std::uint32_t run_;
  DenseMap<TrackId, Owner> latest_;  // By the number's first owner.
  DenseMap<std::uint64_t, TrackId> awaited_;
};

}  // namespace ludus::trace::perfetto
