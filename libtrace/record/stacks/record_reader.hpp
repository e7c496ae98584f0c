#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/io/bytes.hpp"
#include "libtrace/symbols/processes.hpp"

namespace ludus::trace::stacks {

// The samples of a stretch of time, unwound.
struct StackBatch {
  struct Sample {
    std::int64_t time;  // On the monotonic clock.
    int pid, tid;
    std::size_t first_place, end_place;  // From the innermost out.
    Unwound ending;
    std::optional<std::string> thread_name;  // If that is news.
  };

  std::vector<Sample> samples;
  std::vector<Place*> places;
  std::vector<Place*> unnamed;
  std::vector<std::shared_ptr<Module>> retired;
  std::uint64_t lost = 0;     // By the kernel.
  std::uint64_t dropped = 0;  // By us.
  std::uint64_t throttled = 0;
};

// Turns the kernel's records, given in time order, into stacks.
class RecordReader {
 public:
  // What every event must ask for; and then either the call chain, or registers and stack.
  static constexpr std::uint64_t kSampleFields = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;

  explicit RecordReader(const perf_event_attr& event);

  [[nodiscard]] std::int64_t TimeOf(std::string_view record) const;
  void Read(std::string_view record);
  StackBatch Take();

  Processes& processes() { return processes_; }

 private:
  void ReadSample(ByteReader& fields, bool in_kernel);
  void ReadMapping(ByteReader& fields, std::int64_t unix_ns);
  Unwound FollowChain(ByteReader& fields, int pid, Process& process);
  Unwound Unwind(ByteReader& fields, int pid, Process& process);
  void Add(Place& place);

  perf_event_attr event_;
  std::int64_t clock_offset_ns_;  // The kernel's samples know nothing of our time namespace.
  std::int64_t clock_to_unix_ns_;
  Processes processes_;
  Module kernel_{kKernel, MakeKernelNamer()};
  StackBatch stack_batch_;
  std::uint64_t batch_number_ = 1;
};

}  // namespace ludus::trace::stacks
