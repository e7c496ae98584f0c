#include "libtrace/gate/metric_table.hpp"

#include <algorithm>
#include <map>

#include "libtrace/gate/benchmarks.hpp"
#include "libtrace/gate/functions.hpp"
#include "libtrace/gate/statistics.hpp"
#include "libtrace/gate/table_builder.hpp"

namespace ludus::trace {
namespace {

// A wall time of more than this many times the CPU time is mostly a measure of waiting.
constexpr double kWaits = 1.25;

std::uint64_t MedianFrames(const Capture& capture) {
  std::vector<Number> counts;
  for (const RunMetrics& run : capture) counts.push_back(Number::Unsigned(run.frames));
  return MedianOf(counts).bits;
}

double LargerCost(const Metric& metric) { return std::max(Median(metric.base), Median(metric.head)) * metric.weight; }

Metric SumOf(const std::vector<const Metric*>& members, double frames) {
  const Metric& first = *members.front();
  const bool per_frame = first.kind == MetricKind::kSpanTypical || first.kind == MetricKind::kGpuTime;
  Metric sum{.kind = first.kind, .counter = first.counter, .unit = first.unit, .weight = per_frame ? frames : 1};
  sum.summed = std::ranges::all_of(members, &Metric::summed);
  sum.sample_weight = first.sample_weight;
  sum.simulated = first.simulated;
  for (const auto side : {&Metric::base, &Metric::head}) {
    std::vector<double> costs((first.*side).size());
    for (const Metric* member : members) {
      for (std::size_t run = 0; run < std::min(costs.size(), (member->*side).size()); ++run)
        costs[run] += (member->*side)[run].Approximate() * member->weight;
    }
    for (const double cost : costs) (sum.*side).push_back(Rounded(cost / sum.weight));
  }
  const double cost = std::max(LargerCost(sum), 1.0);
  for (const Metric* member : members) {
    sum.samples = std::max(sum.samples, member->samples);
    sum.spread += member->spread * LargerCost(*member) / cost;
  }
  return sum;
}

// All the times of a span, and its calls, take their share from the time that is best known.
void SetShare(Metric& metric, const MetricTable& table) {
  const bool by_time = metric.kind < MetricKind::kSpanCounter;
  const Metric* whole = by_time ? table.TimeOf(table.all_spans) : table.TotalOf(metric);
  if (whole == nullptr || Median(whole->base) <= 0) return;
  metric.share = LargerCost(by_time ? *table.TimeOf(metric.part) : metric) / (Median(whole->base) * whole->weight);
}

}  // namespace

MetricTable::MetricTable(const Capture& base, const Capture& head, const Rules& rules, bool by_pairs) {
  const auto all_runs = [&](auto holds) {
    return std::ranges::all_of(base, holds) && std::ranges::all_of(head, holds);
  };
  if (all_runs([](const RunMetrics& run) { return run.frames > 0; })) {
    base_frames = MedianFrames(base);
    head_frames = MedianFrames(head);
    scaled = !all_runs([&](const RunMetrics& run) { return run.frames == base_frames; });
  }
  simulated = all_runs([](const RunMetrics& measured) { return measured.run.WasSimulated(); });
  TableBuilder builder(*this, base, head);
  builder.AddSpans(rules, by_pairs);
  if (HasSamples(base) && HasSamples(head) && SampledAlike(base, head)) builder.AddFunctions();
  builder.AddFigures();
  for (Division* division : {&spans, &functions})
    division->scales[1] *= scaled ? Frames() / static_cast<double>(head_frames) : 1;
  AddSums(MetricRole::kTotal,
          [&](const Metric& metric) { return metric.part != Metric::kNone && metric.part != strays; });
  for (Metric& metric : metrics)
    metric.simulated = simulated && (metric.kind == MetricKind::kFunction ? functions.trees[0].weighting.type
                                                                          : metric.name) == "instructions";
  MarkBenchmarks(*this);
}

void MetricTable::AddSums(MetricRole role, const std::function<bool(const Metric&)>& chosen) {
  std::map<std::pair<MetricKind, std::string>, std::vector<const Metric*>> resources;
  for (const Metric& metric : metrics) {
    if (metric.role == MetricRole::kPart && metric.OnBothSides() && metric.kind != MetricKind::kSpanCalls &&
        chosen(metric))
      resources[{metric.kind, metric.counter}].push_back(&metric);
  }
  std::vector<Metric> sums;
  sums.reserve(resources.size());
  for (const auto& [resource, members] : resources) sums.push_back(SumOf(members, Frames()));
  std::map<std::string, std::uint32_t> part_named;
  for (Metric& sum : sums) {
    const bool of_spans = IsOfSpan(sum.kind);
    const char* const noun = of_spans ? "spans]" : sum.kind == MetricKind::kFunction ? "functions]" : "GPU passes]";
    const std::string name = std::string(role == MetricRole::kTotal ? "[all " : "[small ") + noun;
    const auto [part, added] = part_named.try_emplace(name, parts.size());
    if (added) parts.push_back({name, {true, true}});
    parts[part->second].metrics.push_back(static_cast<std::uint32_t>(metrics.size()));
    if (role == MetricRole::kTotal) (of_spans ? all_spans : all_functions) = part->second;
    sum.name = sum.counter.empty() ? name : name + ":" + sum.counter;
    sum.role = role;
    sum.part = part->second;
    metrics.push_back(std::move(sum));
  }
  for (Metric& metric : metrics) {
    if (metric.role == MetricRole::kAlone) continue;
    SetShare(metric, *this);
    const Metric* cpu = metric.kind == MetricKind::kSpanTypical ? Of(metric.part, MetricKind::kSpanCpu) : nullptr;
    metric.waiting = cpu != nullptr && LargerCost(metric) > kWaits * LargerCost(*cpu);
  }
}

const Metric* MetricTable::Of(std::uint32_t part, MetricKind kind, std::string_view counter) const {
  if (part == Metric::kNone) return nullptr;
  for (const std::uint32_t index : parts[part].metrics) {
    if (metrics[index].kind == kind && metrics[index].counter == counter) return &metrics[index];
  }
  return nullptr;
}

const Metric* MetricTable::Find(MetricKind kind, std::string_view name) const {
  const auto found =
      std::ranges::find_if(metrics, [&](const Metric& metric) { return metric.kind == kind && metric.name == name; });
  return found == metrics.end() ? nullptr : &*found;
}

const Metric* MetricTable::OfProcess(std::string_view name) const {
  const Metric* metric = Find(MetricKind::kProcess, name);
  return metric != nullptr && metric->OnBothSides() ? metric : nullptr;
}

const Metric* MetricTable::TotalOf(const Metric& metric) const {
  const Metric* total = metric.kind == MetricKind::kGpuTime
                            ? Find(metric.kind, kGpuFrameMetric)
                            : Of(IsOfSpan(metric.kind) ? all_spans : all_functions, metric.kind, metric.counter);
  return total != nullptr && total->OnBothSides() ? total : nullptr;
}

const Metric* MetricTable::TimeOf(std::uint32_t part) const {
  for (const MetricKind kind : {MetricKind::kSpanCpu, MetricKind::kSpanSteady, MetricKind::kSpanTypical}) {
    if (const Metric* metric = Of(part, kind)) return metric;
  }
  return nullptr;
}

}  // namespace ludus::trace
