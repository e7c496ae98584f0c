#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "libtrace/record/process/meter.hpp"
#include "libtrace/record/stacks/ring.hpp"
#include "libtrace/record/stacks/stack_options.hpp"

namespace ludus::trace {

// The kernel's side of sampling: an event for each thread on each CPU, and a ring for each CPU.
class StackEvents {
 public:
  // Samples on cycles, or failing that on the CPU clock. Throws Error, with the cause and the remedy.
  StackEvents(const Subject& subject, const StackOptions& options, bool running);

  // As they were opened.
  [[nodiscard]] const perf_event_attr& attr() const { return attr_; }
  std::deque<stacks::Ring>& rings() { return rings_; }

  void Disable();
  // Records for which a ring had no room. Zero before Linux 6.0, which tells of them only in the ring.
  [[nodiscard]] std::uint64_t Lost() const;

 private:
  void MapRings(std::size_t size);
  // Zero, or the error number.
  int Open(const std::vector<perf_event_attr>& encodings, const std::vector<int>& threads);
  int OpenOne(const perf_event_attr& encoding, int thread, std::size_t ring);

  perf_event_attr attr_;
  std::deque<stacks::Ring> rings_;
  std::vector<int> cpus_;  // By ring.
  std::vector<Descriptor> events_;
};

}  // namespace ludus::trace
