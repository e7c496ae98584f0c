#include <fmt/format.h>

#include "libtrace/base/units.hpp"
#include "libtrace/model/well_known.hpp"
#include "libtrace/report/summary_tables.hpp"

// The tables that only an engine's trace has: GPU passes and memory domains.

namespace ludus::trace {
namespace {

using Pass = GpuFigures::Pass;
using Domain = MemoryFigures::Domain;

std::optional<double> PerFrame(std::optional<double> amount, std::uint64_t frames) {
  return amount && frames > 0 ? std::optional(*amount / static_cast<double>(frames)) : std::nullopt;
}

std::optional<std::int64_t> TimePerFrame(std::optional<Int128> total_ns, std::uint64_t frames) {
  return total_ns && frames > 0 ? std::optional(static_cast<std::int64_t>((*total_ns + frames / 2) / frames))
                                : std::nullopt;
}

std::optional<Int128> TotalTime(const Pass& pass) {
  return pass.timed_count > 0 ? std::optional(pass.total_ns) : std::nullopt;
}

std::optional<std::int64_t> BusyPerFrame(const GpuFigures& gpu) { return TimePerFrame(gpu.busy_ns, gpu.busy_frames); }

std::string WorkPerFrame(const Pass& pass) {
  std::string work;
  for (const auto& [name, amount] : pass.work) {
    const double each = PerFrame(amount.Approximate(), pass.frames).value_or(0);
    if (each != 0) AppendItem(work, name.substr(0, name.rfind('_')) + ' ' + FormatAmount(each));
  }
  return work.empty() ? "" : "  (" + work + ")";
}

std::vector<std::string> GpuLines(const GpuFigures& gpu) {
  const auto time = [](Int128 nanoseconds) { return FormatTime(static_cast<double>(nanoseconds)); };
  std::string line = Plural(gpu.frames, "frame");
  if (gpu.mean_frame_ns) line += ", mean " + time(*gpu.mean_frame_ns);
  if (gpu.busy_ns) line += "; busy " + time(*gpu.busy_ns);
  if (const auto each = BusyPerFrame(gpu)) line += fmt::format(", {} a frame", time(*each));
  if (gpu.graph_count > 0) line += "; " + Plural(gpu.graph_count, "distinct frame graph");
  if (!gpu.GraphsClimb()) return {line};
  return {line, "warning: the frame graph keeps changing shape, so a long capture will be large"};
}

}  // namespace

Table TabulateGpu(const Summary& summary) {
  TableOf table(summary.gpu);
  table.Add("frames", &GpuFigures::frames).Add("mean_frame_ns", &GpuFigures::mean_frame_ns);
  table.Add("busy_ns", &GpuFigures::busy_ns).Add("busy_per_frame_ns", BusyPerFrame);
  table.Add("frame_graphs", &GpuFigures::graph_count).Add("frame_graphs_climb", &GpuFigures::GraphsClimb);
  table.Add("passes", [&](const GpuFigures&) { return TabulateGpuPasses(summary, SIZE_MAX); });
  table.Add("coverage", [](const GpuFigures& gpu) { return JsonText{gpu.coverage.empty() ? "null" : gpu.coverage}; });
  return table;
}

Table TabulateGpuPasses(const Summary& summary, std::size_t most_rows) {
  TableOf<Pass> table;
  table.Add("name", &Pass::name).Show(kLastPlace, "pass (work per frame)").Wrapped();
  table.As([](const Pass& pass) { return pass.name + WorkPerFrame(pass); });
  table.Add("kind", &Pass::kind).Show(4, "kind").Droppable(1);
  table.Add("count", &Pass::count).Show(3, "count");
  table.Add("timed_count", &Pass::timed_count);
  table.Add("total_ns", TotalTime);
  table.Add("max_ns",
            [](const Pass& pass) { return pass.timed_count > 0 ? std::optional(pass.max_ns) : std::nullopt; });
  table.Show(2, "max", "ns").Droppable(2);
  table.Add("per_frame_ns", [](const Pass& pass) { return TimePerFrame(TotalTime(pass), pass.timed_frames); });
  table.Show(1, "per frame", "ns");
  table.AddObject("work", [](JsonWriter& json, const Pass& pass) {
    for (const auto& [name, amount] : pass.work) json.Field(name, amount);
  });
  table.AddObject("work_per_frame", [](JsonWriter& json, const Pass& pass) {
    for (const auto& [name, amount] : pass.work) json.Field(name, PerFrame(amount.Approximate(), pass.frames));
  });
  if (!summary.gpu) return table;
  table.section = {kGpuTitle, GpuLines(*summary.gpu)};
  table.AddRows(summary.gpu->passes).Limit(most_rows);
  std::string untimed;
  for (const auto& [what, count] : summary.gpu->untimed) AppendItem(untimed, fmt::format("{} {}", what, count));
  if (!untimed.empty()) table.section.notes.push_back("the engine could not time everything: " + untimed);
  return table;
}

std::string DomainLine(const Summary& summary, const Domain& domain) {
  if (!domain.peak_bytes || !domain.live_bytes) return fmt::format("{}: {}", domain.name, domain.validity);
  const auto rise_of = [&](std::string_view figure) {
    const std::string name = fmt::format("{}{}.{}", kMemoryPrefix, domain.name, figure);
    for (const CounterRow& row : summary.counters) {
      if (row.totals.name == name) return FormatValue(row.totals.increase, row.totals.unit);
    }
    return std::string("-");
  };
  return fmt::format("{}: allocations {} ({}){}, peak {}, live at the end {}", domain.name, rise_of("AllocationCount"),
                     rise_of("AllocatedBytes"), summary.runs.size() > 1 ? " over all runs" : "",
                     FormatValue(*domain.peak_bytes, "bytes"), FormatValue(*domain.live_bytes, "bytes"));
}

Table TabulateMemory(const Summary& summary) {
  TableOf table(summary.memory);
  table.Add("domains", [&](const MemoryFigures&) { return TabulateMemoryDomains(summary, SIZE_MAX); });
  return table.Add("not_covered", &MemoryFigures::not_covered, TabulateUnavailable);
}

Table TabulateMemoryDomains(const Summary& summary, std::size_t most_rows) {
  TableOf<Domain> table;
  table.Add("name", &Domain::name).Show(kLastPlace, "domain").As([](const Domain& domain) {
    if (domain.validity == "valid") return domain.name;
    return domain.name + (domain.validity == "saturated" ? " (invalid: saturated)" : " (invalid: accounting error)");
  });
  table.Add("validity", &Domain::validity);
  table.Add("live_bytes", &Domain::live_bytes).Show(1, "live", "bytes");
  table.Add("live_blocks", &Domain::live_blocks).Show(3, "blocks").Droppable(2);
  table.Add("peak_bytes", &Domain::peak_bytes).Show(2, "peak", "bytes");
  table.Add("allocated_bytes_per_s", &Domain::allocated_bytes_per_s).Show(4, "allocated/s", "bytes");
  table.Add("allocations_per_s", &Domain::allocations_per_s).Show(5, "allocations/s").Droppable(1);
  table.Add("failures", &Domain::failures).Show(6, "failures");
  table.Add("rejected", &Domain::rejected);
  if (!summary.memory) return table;
  table.section.title = "Memory domains";
  // The table has only rates, but whoever asked for `record --heap` wants the exact counts.
  const bool heap_was_recorded = !summary.runs.empty() && summary.runs.front().settings.contains("heap");
  for (const Domain& domain : summary.memory->domains) {
    if (heap_was_recorded && domain.name == "heap") table.section.notes.push_back(DomainLine(summary, domain));
  }
  table.AddRows(summary.memory->domains).Limit(most_rows);
  for (const std::string& line : UnavailableLines(summary.memory->not_covered))
    table.section.notes.push_back("not covered: " + line);
  return table;
}

}  // namespace ludus::trace
