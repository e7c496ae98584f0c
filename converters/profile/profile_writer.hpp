#pragma once

#include <cstdint>

#include "converters/format.hpp"
#include "libtrace/analysis/event_census.hpp"
#include "libtrace/analysis/fold.hpp"

namespace ludus::trace {

// What the writers of call paths share. Whether those are of samples or of spans is known only at the end of the
// trace, so all is written then. Paths that do not fit in memory come in several trees, which a reader adds up.
class ProfileWriter : public Sink {
 public:
  void BeginRun(std::uint32_t run) final { fold_.BeginRun(run); }
  void Write(const Batch& batch) final;
  void EndRun(std::uint32_t run) final { fold_.EndRun(run); }
  void Finish() final;

 protected:
  ProfileWriter(const Trace& trace, const WriteOptions& options, bool by_thread);

  // Called at least once.
  virtual void WriteTree(const CallTree& tree) = 0;
  virtual void WriteEnd(CallTree::Unit /*unit*/) {}

 private:
  Fold fold_;
  EventCensus census_;
};

}  // namespace ludus::trace
