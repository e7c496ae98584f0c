#pragma once

#include <map>

#include "libtrace/record/stacks/sample_pipeline.hpp"
#include "libtrace/target/shared/heap_stacks.hpp"

namespace ludus::trace {

// Makes samples of the call trees that the heap shim keeps in each process. A process may write anything there.
class HeapStacks {
 public:
  // Throws Error.
  HeapStacks(const Subject& subject, bool no_inline);

  // Opens the files of new modules, before they can be deleted or rebuilt.
  void Follow(int pid, const heap::CallLedger& calls);

  enum class Live : std::uint8_t {
    kLeaked,
    kReplaced,  // By an exec, which frees it all.
    kUnknown,   // Blocks were freed unseen.
  };
  // Once for each program of each process, when it has ended or the recording does.
  void Add(int pid, const heap::LedgerWithCalls& shared, Live live);

  // As Meter::Drain.
  bool Drain(bool stopped, Batch& batch);

 private:
  Subject subject_;
  std::array<MeasureId, 3> types_;
  std::array<bool, 3> has_samples_{};
  std::map<int, std::uint32_t> modules_seen_;  // By pid.
  stacks::StackGatherer gatherer_;
  stacks::SamplePipeline pipeline_;
};

}  // namespace ludus::trace
