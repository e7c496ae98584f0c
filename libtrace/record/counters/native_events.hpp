#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/record/counters/perf_events.hpp"

// The events of particular processors: those that libpfm4 knows, and those that the kernel describes in /sys.

namespace ludus::trace {

struct PfmEncoding {
  perf_event_attr attr{};
  const char* refusal = nullptr;  // Why there is no encoding.
  bool unknown_name = false;
};

PfmEncoding EncodeWithPfm(const std::string& name);
// The encoding of each model of core in this machine that has the event.
std::vector<perf_event_attr> EncodeForEachModel(const std::string& name);
bool SomeProcessorHas(std::string name);
void ListNativeEvents(std::vector<EventListing>& events);

// Encodes such terms as "event=0xc0,inv" or "inst_retired" for a PMU. Nothing if it lacks one of them.
std::optional<perf_event_attr> EncodeTerms(std::string_view pmu, std::string_view terms, PerfKernel& kernel);

}  // namespace ludus::trace
