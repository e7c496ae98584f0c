#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "libtrace/base/units.hpp"
#include "libtrace/model/presents.hpp"
#include "libtrace/model/weighting.hpp"
#include "libtrace/report/summary_tables.hpp"

namespace ludus::trace {
namespace {

std::string Time(std::int64_t nanoseconds) { return FormatTime(static_cast<double>(nanoseconds)); }

// Largest first. These add up to about the frame's extra time.
std::string OwnCauses(const WorstFrame& frame) {
  std::multimap<std::int64_t, std::string, std::greater<>> causes;
  for (const WorstFrame::Growth& span : frame.spans) {
    if (!span.elsewhere) causes.emplace(span.share_ns, span.name);
  }
  if (frame.outside && frame.outside->is_cause)
    causes.emplace(frame.outside->ns - frame.outside->typical_ns, kOutsideSpans);
  std::string text;
  for (const auto& [grew_ns, name] : causes) AppendItem(text, name + " +" + Time(grew_ns));
  return text;
}

// The same extra time as the spans', divided another way. It goes without saying where the thread only ran longer.
std::string StateCauses(const WorstFrame& frame) {
  std::multimap<std::int64_t, std::string_view, std::greater<>> causes;
  for (const auto& [name, part] : StatesOf(frame)) {
    if (part.is_cause) causes.emplace(part.ns - part.typical_ns, name);
  }
  if (causes.size() == 1 && frame.running && frame.running->is_cause) return "";
  std::string text;
  for (const auto& [grew_ns, name] : causes) AppendItem(text, fmt::format("{} +{}", name, Time(grew_ns)));
  return text;
}

std::string Causes(const WorstFrame& frame) {
  constexpr double kLeastShareShown = 0.2;
  std::string functions;
  std::string others;
  std::string gauges;
  for (const WorstFrame::Function& function : frame.functions) {
    const std::optional<WorstFrame::Part>& state = function.type == kBlockedSamples ? frame.blocked : frame.running;
    if (function.share >= kLeastShareShown && (!state || state->is_cause)) AppendItem(functions, SampledText(function));
  }
  for (const WorstFrame::Growth& span : frame.spans) {
    if (span.elsewhere) AppendItem(others, fmt::format("{} +{} on {}", span.name, Time(span.share_ns), span.thread));
  }
  for (const WorstFrame::Pressure& gauge : frame.gauges) AppendItem(gauges, PressureText(gauge));
  std::string causes;
  const auto add = [&](std::string_view lead, const std::string& list) {
    if (!list.empty()) causes.append(causes.empty() ? "" : "; ").append(lead).append(list);
  };
  add("", OwnCauses(frame));
  add("", StateCauses(frame));
  add("sampled in ", functions);
  add("meanwhile ", others);
  add("", gauges);
  return (frame.origin.empty() ? "" : frame.origin + ": ") + (causes.empty() ? "nothing that was measured" : causes);
}

Table TabulateSampled(const WorstFrame& frame) {
  using Function = WorstFrame::Function;
  return TableOf(frame.functions)
      .Add("name", &Function::name)
      .Add("type", &Function::type)
      .Add("weight", &Function::weight);
}

Table TabulateGrowth(const WorstFrame& frame) {
  using Growth = WorstFrame::Growth;
  TableOf table(frame.spans);
  table.Add("name", &Growth::name).Add("self_ns", &Growth::self_ns).Add("typical_ns", &Growth::typical_ns);
  table.Add("grew_ns", [](const Growth& span) { return span.self_ns - span.typical_ns; });
  return table.Add("thread", &Growth::thread);
}

Table TabulatePressure(const WorstFrame& frame) {
  using Pressure = WorstFrame::Pressure;
  TableOf table(frame.gauges);
  table.Add("name", &Pressure::name).Add("is_delta", &Pressure::is_rise);
  return table.Add("value", &Pressure::value).Add("typical", &Pressure::typical);
}

std::vector<std::string> FrameLines(const FrameFigures& frames) {
  if (!frames.times) return {Plural(frames.count, "frame") + ", with no times"};
  const auto& [mean, spread, slowest] = *frames.times;
  return {fmt::format("{}: mean {}, p50 {}, p95 {}, p99 {}, max {}", Plural(frames.count, "frame"), Time(mean),
                      Time(spread.p50_ns), Time(spread.p95_ns), Time(spread.p99_ns), Time(spread.max_ns)),
          fmt::format("1% low {}{}; {} ({:.1f}%) over the budget of {}", Time(slowest),
                      slowest > 0 ? fmt::format(" ({} fps)", FormatAmount(1e9 / static_cast<double>(slowest))) : "",
                      FormatCount(frames.over_budget), PercentOf(frames.over_budget, frames.count).value_or(0),
                      Time(frames.budget_ns))};
}

bool HasFramesAtPresents(const Run& run) {
  const auto denies = [](const Unavailable& lack) { return lack.name == kFramesAtPresents; };
  return run.settings.contains(kHookFramesSetting) && std::ranges::none_of(run.unavailable, denies);
}

}  // namespace

std::vector<std::pair<std::string_view, WorstFrame::Part>> StatesOf(const WorstFrame& frame) {
  if (!frame.running || !frame.runnable || !frame.blocked) return {};
  return {{"running", *frame.running}, {"waiting for a CPU", *frame.runnable}, {"blocked", *frame.blocked}};
}

std::string SampledText(const WorstFrame::Function& function) {
  return fmt::format("{} ({:.0f}%{})", function.name, 100 * function.share,
                     function.type == Weighting{}.type ? "" : " of " + function.type);
}

std::string PressureText(const WorstFrame::Pressure& gauge) {
  const std::string_view sign = gauge.is_rise ? "+" : "";
  return fmt::format("{} {}{} (usually {}{})", gauge.name, sign, FormatValue(gauge.value, gauge.unit), sign,
                     FormatValue(Number::Real(gauge.typical), gauge.unit));
}

Table TabulateFrames(const Summary& summary) {
  using Times = FrameFigures::Times;
  TableOf table(summary.frames);
  table.Add("count", &FrameFigures::count);
  table.Add("mean_ns", &FrameFigures::times, &Times::mean_ns);
  table.Add("min_ns", &FrameFigures::times, &Times::spread, &Spread::min_ns).NotInCsv();
  table.Add("max_ns", &FrameFigures::times, &Times::spread, &Spread::max_ns).NotInCsv();  // CSV has it further on.
  table.Add("p50_ns", &FrameFigures::times, &Times::spread, &Spread::p50_ns);
  table.Add("p95_ns", &FrameFigures::times, &Times::spread, &Spread::p95_ns);
  table.Add("p99_ns", &FrameFigures::times, &Times::spread, &Spread::p99_ns);
  table.Add("max_ns", &FrameFigures::times, &Times::spread, &Spread::max_ns).NotInJson();
  table.Add("low_1_percent_ns", &FrameFigures::times, &Times::slowest_percent_ns);
  table.Add("budget_ns", &FrameFigures::budget_ns);
  table.Add("over_budget",
            [](const FrameFigures& all) { return all.times ? std::optional(all.over_budget) : std::nullopt; });
  return table.Add("worst", [&](const FrameFigures&) { return TabulateWorstFrames(summary); });
}

Table TabulateWorstFrames(const Summary& summary) {
  if (!summary.frames) return {};
  TableOf table(summary.frames->worst);
  table.section = {"Frames", FrameLines(*summary.frames)};
  if (std::ranges::any_of(summary.runs, HasFramesAtPresents))
    table.section.lines.emplace_back("a frame lasts from one present to the next, so N presents give N - 1 frames");
  bool many_runs = false;
  for (const WorstFrame& frame : summary.frames->worst) many_runs |= frame.run > 0;
  table.Add("run", &WorstFrame::run).Show(1, "run", kIndexUnit);
  if (!many_runs) table.As([](const WorstFrame&) { return ""; });
  table.Add("index", &WorstFrame::index).Show(2, "worst", kIndexUnit);
  table.Add("begin_ns", &WorstFrame::begin_ns);
  table.Add("duration_ns", &WorstFrame::duration_ns).Show(3, "took", "ns");
  table.Add("origin", &WorstFrame::origin).OnlyIf([](const WorstFrame& frame) { return !frame.origin.empty(); });
  table.Add("", Causes).Show(kLastPlace, "what stood out against a typical frame").Wrapped();
  if (summary.frames->count == 1)
    table.As([](const WorstFrame&) { return "there is no other frame to compare it with"; });
  table.Add("typical_ns", &WorstFrame::typical_ns).Add("thread", &WorstFrame::thread, NullIfEmpty);
  table.Add("outside_spans_ns", &WorstFrame::outside, &WorstFrame::Part::ns);
  table.Add("typical_outside_spans_ns", &WorstFrame::outside, &WorstFrame::Part::typical_ns);
  for (const auto& [key, state] :
       {std::pair("running_ns", &WorstFrame::running), std::pair("runnable_ns", &WorstFrame::runnable),
        std::pair("blocked_ns", &WorstFrame::blocked)}) {
    table.Add(key, state, &WorstFrame::Part::ns)
        .Add(std::string("typical_") + key, state, &WorstFrame::Part::typical_ns);
  }
  return table.Add("spans", TabulateGrowth).Add("functions", TabulateSampled).Add("gauges", TabulatePressure);
}

}  // namespace ludus::trace
