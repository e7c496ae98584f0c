#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "libtrace/record/counters/perf_events.hpp"
#include "libtrace/record/counters/ring.hpp"
#include "libtrace/record/process/meter.hpp"
#include "libtrace/record/stacks/stack_options.hpp"

namespace ludus::trace {

// The kernel's side of sampling: an event for each thread on each CPU, and a ring for each CPU.
class StackEvents {
 public:
  struct Totals {
    std::uint64_t lost = 0;       // Records that found a ring full. Before Linux 6.0, only the ring tells of them.
    std::uint64_t run_ns = 0;     // The CPU time of the program.
    std::uint64_t missed_ns = 0;  // The part of it in which no event was sampling.
  };

  // Samples on cycles, or failing that on the CPU clock. Throws Error, with the cause and the remedy.
  StackEvents(const Subject& subject, const StackOptions& options, bool running, PerfKernel& kernel = ThisKernel());

  // As they were opened.
  [[nodiscard]] const perf_event_attr& attr() const { return attr_; }
  [[nodiscard]] bool on_cycles() const { return on_cycles_; }
  std::deque<Ring>& rings() { return rings_; }

  void Disable();
  [[nodiscard]] Totals ReadTotals() const;

 private:
  [[nodiscard]] std::size_t LargestRing(const StackOptions& options) const;
  // Zero, or the error number.
  int Open(const PerfEvent& event, std::uint64_t period, const std::vector<int>& threads);
  int OpenOne(const perf_event_attr& encoding, int thread, std::size_t ring);

  PerfKernel& kernel_;
  perf_event_attr attr_;
  bool on_cycles_ = false;
  std::vector<int> cpus_;  // By ring.
  std::deque<Ring> rings_;
  std::vector<std::vector<Descriptor>> events_;  // By thread.
};

}  // namespace ludus::trace
