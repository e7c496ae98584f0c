#include "libtrace/analysis/series/memory_domains.hpp"

#include <algorithm>
#include <set>

#include "libtrace/model/well_known.hpp"

namespace ludus::trace {
namespace {

MemoryFigures::Domain DescribeDomain(const CounterTable& counters, const Trace& trace, const std::string& name) {
  const auto figure = [&](std::string_view which) {
    return counters.Find(std::string(kMemoryPrefix).append(name).append(".").append(which));
  };
  const auto highest = [&](std::string_view which) {
    return figure(which) != nullptr ? std::optional(figure(which)->max) : std::nullopt;
  };
  const auto rate = [&](std::string_view which) {
    return figure(which) != nullptr ? figure(which)->RatePerSecond() : std::nullopt;
  };

  // Counts add up over processes and runs. What is live adds up over the processes of the last run.
  const auto sum = [&](std::string_view which, bool is_live) -> std::optional<Number> {
    const CounterTotals* series = figure(which);
    if (series == nullptr) return std::nullopt;
    Number total;
    for (const TrackId track : series->tracks) {
      if (!is_live || trace.Key(track).run == trace.Key(series->tracks.back()).run)
        total = total + counters.Last(track);
    }
    return total;
  };

  MemoryFigures::Domain domain{name};
  // What came before a domain broke says nothing of how it ended, so it gets no figures at all.
  if (const double validity = highest(kValidityFigure).value_or(Number{}).Approximate(); validity != 0) {
    domain.validity = validity == 1 ? "saturated" : "accounting_error";
    return domain;
  }
  domain.live_bytes = sum("LiveRequestedBytes", true);
  domain.live_blocks = sum("LiveBlocks", true);
  domain.peak_bytes = highest("PeakRequestedBytes");
  domain.allocated_bytes_per_s = rate("AllocatedBytes");
  domain.allocations_per_s = rate("AllocationCount");
  domain.failures = sum("FailureCount", false);
  domain.rejected = sum("RejectedCount", false);
  return domain;
}

}  // namespace

std::optional<MemoryFigures> MemoryDomains(const CounterTable& counters, const Trace& trace) {
  MemoryFigures figures;
  std::set<std::string> seen;
  for (const CounterTotals& series : counters.totals()) {
    const bool tells_of_domain = IsValiditySeries(series.name) || series.name.ends_with(".LiveRequestedBytes");
    const std::string name(tells_of_domain ? MemoryDomainOf(series.name) : "");
    if (!name.empty() && seen.insert(name).second) figures.domains.push_back(DescribeDomain(counters, trace, name));
  }
  for (const Run& run : trace.runs) {
    if (!run.memory_coverage) continue;
    for (const Unavailable& unseen : run.memory_coverage->excluded) {
      if (std::count(figures.not_covered.begin(), figures.not_covered.end(), unseen) == 0)
        figures.not_covered.push_back(unseen);
    }
  }
  return figures.domains.empty() && figures.not_covered.empty() ? std::nullopt : std::optional(figures);
}

}  // namespace ludus::trace
