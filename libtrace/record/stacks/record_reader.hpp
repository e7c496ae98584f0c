#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/io/bytes.hpp"
#include "libtrace/record/stacks/stack_batch.hpp"
#include "libtrace/symbols/unwinder.hpp"

namespace ludus::trace::stacks {

// A stack that stays valid whatever becomes of its process.
struct HeldStack {
  std::vector<Place*> places{};  // From the innermost out.
  Unwound ending = Unwound::kUnknown;
  std::vector<std::shared_ptr<Module>> modules{};
};

// Turns the kernel's records, given in time order, into stacks.
class RecordReader {
 public:
  // What every event must ask for; and then either the call chain, or registers and stack.
  static constexpr std::uint64_t kSampleFields = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;

  explicit RecordReader(const perf_event_attr& event);

  [[nodiscard]] std::int64_t TimeOf(std::string_view record) const;
  void Read(std::string_view record);
  // Only the stack pointer and the program counter need be known.
  HeldStack UnwindBlocked(int pid, const Registers& registers, const StackCopy& stack,
                          const FramePointerFinder& finder);
  void Add(StackBatch::Sample sample, const HeldStack& stack);
  StackBatch Take() { return gatherer_.Take(); }

  Processes& processes() { return processes_; }

 private:
  void ReadSample(ByteReader& fields, bool in_kernel);
  void ReadMapping(ByteReader& fields, std::int64_t unix_ns);
  // These two append to `places_`.
  Unwound FollowChain(ByteReader& fields, int pid, Process& process);
  Unwound UnwindSample(ByteReader& fields, int pid, Process& process);
  bool HasRoom();

  perf_event_attr event_;
  std::int64_t clock_offset_ns_;  // The kernel's samples know nothing of our time namespace.
  std::int64_t clock_to_unix_ns_;
  StackGatherer gatherer_;
  Processes& processes_ = gatherer_.processes();
  Module kernel_{kKernel, MakeKernelNamer()};
  std::vector<Place*> places_;  // Of the sample in hand.
};

}  // namespace ludus::trace::stacks
