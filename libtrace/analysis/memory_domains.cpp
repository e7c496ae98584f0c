#include "libtrace/analysis/memory_domains.hpp"

#include <algorithm>
#include <set>

#include "libtrace/model/well_known.hpp"

namespace ludus::trace {
namespace {

MemoryFigures::Domain DescribeDomain(const CounterTable& counters, const std::string& name) {
  const auto figure = [&](std::string_view which) {
    return counters.Find(std::string(kMemoryPrefix).append(name).append(".").append(which));
  };
  const auto reading = [&](std::string_view which, Number CounterTotals::*part) {
    return figure(which) != nullptr ? std::optional(figure(which)->*part) : std::nullopt;
  };
  const auto rate = [&](std::string_view which) {
    return figure(which) != nullptr ? figure(which)->RatePerSecond() : std::nullopt;
  };

  MemoryFigures::Domain domain{name};
  // What came before a domain broke says nothing of how it ended, so it gets no figures at all.
  if (const double validity = reading("Validity", &CounterTotals::max).value_or(Number{}).Approximate();
      validity != 0) {
    domain.validity = validity == 1 ? "saturated" : "accounting_error";
    return domain;
  }
  domain.live_bytes = reading("LiveRequestedBytes", &CounterTotals::last);
  domain.live_blocks = reading("LiveBlocks", &CounterTotals::last);
  domain.peak_bytes = reading("PeakRequestedBytes", &CounterTotals::max);
  domain.allocated_bytes_per_s = rate("AllocatedBytes");
  domain.allocations_per_s = rate("AllocationCount");
  domain.failures = reading("FailureCount", &CounterTotals::max);
  domain.rejected = reading("RejectedCount", &CounterTotals::max);
  return domain;
}

}  // namespace

std::optional<MemoryFigures> MemoryDomains(const CounterTable& counters, const Trace& trace) {
  MemoryFigures figures;
  std::set<std::string> seen;
  for (const CounterTotals& series : counters.totals()) {
    const bool tells_of_domain = series.name.ends_with(".Validity") || series.name.ends_with(".LiveRequestedBytes");
    const std::string name(tells_of_domain ? MemoryDomainOf(series.name) : "");
    if (!name.empty() && seen.insert(name).second) figures.domains.push_back(DescribeDomain(counters, name));
  }
  for (const Run& run : trace.runs) {
    const auto metadata = run.metadata.find("metadata");
    const JsonView manifest =
        metadata == run.metadata.end() ? JsonView() : JsonView(metadata->second)["ludus-memory-gauges"];
    for (const JsonView path : manifest["excludedPaths"].Elements()) {
      const Unavailable unseen{path["name"].String(), path["reason"].String()};
      if (std::count(figures.not_covered.begin(), figures.not_covered.end(), unseen) == 0)
        figures.not_covered.push_back(unseen);
    }
  }
  return figures.domains.empty() && figures.not_covered.empty() ? std::nullopt : std::optional(figures);
}

}  // namespace ludus::trace
