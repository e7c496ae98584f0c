#include "libtrace/report/engine_sections.hpp"

#include <fmt/format.h>

#include "libtrace/base/units.hpp"
#include "libtrace/report/report.hpp"
#include "libtrace/report/run_lines.hpp"

namespace ludus::trace {
namespace {

std::optional<double> PerFrame(std::optional<double> amount, std::uint64_t frames) {
  return amount && frames > 0 ? std::optional(*amount / static_cast<double>(frames)) : std::nullopt;
}

std::optional<std::int64_t> TimePerFrame(std::optional<Int128> total_ns, std::uint64_t frames) {
  return total_ns && frames > 0 ? std::optional(static_cast<std::int64_t>((*total_ns + frames / 2) / frames))
                                : std::nullopt;
}

template <class Amount>
std::optional<Amount> IfTimed(const GpuFigures::Pass& pass, Amount amount) {
  return pass.timed_count > 0 ? std::optional(amount) : std::nullopt;
}

template <class Amount>
std::string Time(std::optional<Amount> nanoseconds) {
  return nanoseconds ? FormatTime(static_cast<double>(*nanoseconds)) : "-";
}

std::string WorkPerFrame(const GpuFigures::Pass& pass) {
  std::string work;
  for (const auto& [name, amount] : pass.work) {
    const double each = PerFrame(amount.Approximate(), pass.frames).value_or(0);
    if (each != 0)
      work += fmt::format("{}{} {}", work.empty() ? "" : ", ", name.substr(0, name.rfind('_')), FormatAmount(each));
  }
  return work.empty() ? "" : "  (" + work + ")";
}

void AppendCoverage(const GpuFigures& gpu, Section& section) {
  std::string missing;
  for (const auto& [what, count] : gpu.untimed)
    missing += fmt::format("{}{} {}", missing.empty() ? "" : ", ", what, count);
  if (!missing.empty()) section.notes.push_back("the engine could not time everything: " + missing);
}

}  // namespace

Section GpuSection(const GpuFigures& gpu, std::size_t most_rows) {
  std::string line = Plural(gpu.frames, "frame");
  if (gpu.mean_frame_ns) line += ", mean " + Time(gpu.mean_frame_ns);
  if (gpu.busy_ns) line += "; busy " + Time(gpu.busy_ns);
  if (const auto each = TimePerFrame(gpu.busy_ns, gpu.busy_frames)) line += fmt::format(", {} a frame", Time(each));
  if (gpu.graph_count > 0) line += "; " + Plural(gpu.graph_count, "distinct frame graph");
  Section section{"GPU", {line}};
  if (gpu.GraphsClimb())
    section.lines.emplace_back("warning: the frame graph keeps changing shape, so a long capture will be large");
  section.table.columns = {{"per frame"},
                           {"max", Column::kRight, 2},
                           {"count"},
                           {"kind", Column::kLeft, 1},
                           {"pass (work per frame)", Column::kLeft, 0, true}};
  for (const GpuFigures::Pass& pass : gpu.passes) {
    if (section.table.rows.size() == most_rows) break;
    section.table.rows.push_back({Time(TimePerFrame(IfTimed(pass, pass.total_ns), pass.timed_frames)),
                                  Time(IfTimed(pass, pass.max_ns)), FormatCount(pass.count), pass.kind,
                                  pass.name + WorkPerFrame(pass)});
  }
  NoteHiddenRows(section, gpu.passes.size());
  AppendCoverage(gpu, section);
  return section;
}

void WriteGpu(JsonWriter& json, const GpuFigures& gpu) {
  json.Field("frames", gpu.frames).Field("mean_frame_ns", gpu.mean_frame_ns).Field("busy_ns", gpu.busy_ns);
  json.Field("busy_per_frame_ns", TimePerFrame(gpu.busy_ns, gpu.busy_frames));
  json.Field("frame_graphs", gpu.graph_count).Field("frame_graphs_climb", gpu.GraphsClimb());
  json.Objects("passes", gpu.passes, [&](const GpuFigures::Pass& pass) {
    json.Field("name", pass.name)
        .Field("kind", pass.kind)
        .Field("count", pass.count)
        .Field("timed_count", pass.timed_count);
    json.Field("total_ns", IfTimed(pass, pass.total_ns)).Field("max_ns", IfTimed(pass, pass.max_ns));
    json.Field("per_frame_ns", TimePerFrame(IfTimed(pass, pass.total_ns), pass.timed_frames));
    json.Key("work").Object([&] {
      for (const auto& [name, amount] : pass.work) json.Field(name, amount);
    });
    json.Key("work_per_frame").Object([&] {
      for (const auto& [name, amount] : pass.work) json.Field(name, PerFrame(amount.Approximate(), pass.frames));
    });
  });
  json.Key("coverage").Raw(gpu.coverage.empty() ? "null" : gpu.coverage);
}

Section MemorySection(const MemoryFigures& memory, std::size_t most_rows) {
  Section section{"Memory domains"};
  section.table.columns = {{"live"},
                           {"peak"},
                           {"blocks", Column::kRight, 2},
                           {"allocated/s"},
                           {"allocations/s", Column::kRight, 1},
                           {"failures"},
                           {"domain", Column::kLeft}};
  const auto shown = [](std::optional<Number> value, std::string_view unit) {
    return value ? FormatValue(*value, unit) : "-";
  };
  for (const MemoryFigures::Domain& domain : memory.domains) {
    if (section.table.rows.size() == most_rows) break;
    const std::string problem = domain.validity == "valid"       ? ""
                                : domain.validity == "saturated" ? " (invalid: saturated)"
                                                                 : " (invalid: accounting error)";
    section.table.rows.push_back({shown(domain.live_bytes, "bytes"), shown(domain.peak_bytes, "bytes"),
                                  shown(domain.live_blocks, ""),
                                  domain.allocated_bytes_per_s ? FormatSize(*domain.allocated_bytes_per_s) : "-",
                                  domain.allocations_per_s ? FormatAmount(*domain.allocations_per_s) : "-",
                                  shown(domain.failures, ""), domain.name + problem});
  }
  NoteHiddenRows(section, memory.domains.size());
  for (const std::string& line : UnavailableLines(memory.not_covered)) section.notes.push_back("not covered: " + line);
  return section;
}

void WriteMemory(JsonWriter& json, const MemoryFigures& memory) {
  json.Objects("domains", memory.domains, [&](const MemoryFigures::Domain& domain) {
    json.Field("name", domain.name).Field("validity", domain.validity).Field("live_bytes", domain.live_bytes);
    json.Field("live_blocks", domain.live_blocks).Field("peak_bytes", domain.peak_bytes);
    json.Field("allocated_bytes_per_s", domain.allocated_bytes_per_s)
        .Field("allocations_per_s", domain.allocations_per_s);
    json.Field("failures", domain.failures).Field("rejected", domain.rejected);
  });
  json.Objects("not_covered", memory.not_covered,
               [&](const Unavailable& path) { json.Field("name", path.name).Field("reason", path.reason); });
}

}  // namespace ludus::trace
