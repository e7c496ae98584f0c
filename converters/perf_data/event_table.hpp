#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "converters/perf_data/layout.hpp"
#include "libtrace/model/trace.hpp"

namespace ludus::trace::perf_data {

enum class StackKind : std::uint8_t { kNone, kChain, kDwarf, kBranches };

// Something that perf sampled, such as cycles.
struct SampledEvent {
  perf_event_attr attr{};
  std::string name{};  // As perf spells it. Empty if the file does not say.
  MeasureId type = MeasureId::kNone;
  bool has_samples = false;

  [[nodiscard]] bool Has(std::uint64_t fields) const { return (attr.sample_type & fields) == fields; }
  [[nodiscard]] StackKind stacks() const;
  // perf opens such an event only to hear of mappings and processes.
  [[nodiscard]] bool IsDummy() const { return attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_DUMMY; }
};

// The events of a file, and which of them each record belongs to. That decides the record's layout.
class EventTable {
 public:
  // `attr` is as long as its writer's perf_event_attr was.
  void Add(std::string_view attr, Words ids);
  // Gives each event that lacks one its sample type, in the order of the events.
  void InternTypes(MeasureTypes& types);

  // These give null for an id that no event has.
  SampledEvent* WithId(std::uint64_t id);
  SampledEvent* OfSample(const Record& sample);
  // Of any of the kernel's records. Zero if it has none, as with those that perf made up.
  std::uint64_t TimeOf(const Record& record);

  std::deque<SampledEvent>& all() { return events_; }
  [[nodiscard]] bool has_branch_counters() const { return has_branch_counters_; }

 private:
  std::deque<SampledEvent> events_;
  DenseMap<std::uint64_t, SampledEvent*> by_id_;
  bool has_branch_counters_ = false;
};

}  // namespace ludus::trace::perf_data
