#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "converters/format.hpp"
#include "libtrace/analysis/event_census.hpp"
#include "libtrace/analysis/fold.hpp"

namespace ludus::trace {

// The base of the writers of profiles: pprof, speedscope and folded stacks. A profile is made of the trace's stack
// samples if it has any, and otherwise of its spans. That is known only at the end, so everything is written then.
// Call paths that do not fit in memory are written as several trees, which the profile's reader adds up.
class ProfileWriter : public Sink {
 public:
  void BeginRun(std::uint32_t run) final { fold_.BeginRun(run); }
  void Write(const Batch& batch) final;
  void EndRun(std::uint32_t run) final { fold_.EndRun(run); }
  void Finish() final;

 protected:
  enum class Holds { kOneProfile, kThreadsAndTypes };

  ProfileWriter(const Trace& trace, const WriteOptions& options, Holds holds);

  // Called at least once for each of the types, in their order.
  virtual void WriteTree(const CallTree& tree, std::size_t type) = 0;
  virtual void WriteEnd() {}

  // The sample types that are being written. The self time of spans is the type "wall".
  [[nodiscard]] const std::vector<Weighting>& types() const { return types_; }
  // As Weighting::typical, for one of those types. 0 for the time of spans, which was not sampled.
  [[nodiscard]] double TypicalWeight(std::size_t type) const;
  // The weight, lowered with a report if it does not fit in 64 bits.
  std::int64_t Fitted(Int128 weight);

 private:
  struct WeightSums {
    double plain = 0;
    double squared = 0;
  };

  void CopyNewTypes();
  void Add(const Batch& batch);

  const Trace& trace_;
  Holds holds_;
  Fold fold_;
  EventCensus census_;
  // A program that uses the library passes weights as text. A sink may not add their types to its trace, so it has a
  // copy of that table.
  Trace with_lifted_types_;
  Batch lifted_;
  std::vector<Weighting> types_;
  std::vector<MeasureId> written_;  // The same types; kNone for the time of spans.
  std::map<MeasureId, WeightSums> sums_;
};

}  // namespace ludus::trace
