#include "libtrace/gate/table_builder.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "libtrace/base/glob.hpp"
#include "libtrace/gate/call_times.hpp"
#include "libtrace/gate/functions.hpp"
#include "libtrace/gate/statistics.hpp"

namespace ludus::trace {
namespace {

constexpr Limit kPathBytesLimit{64U << 20U, "bytes of call paths in a comparison", kCutIt};
constexpr Limit kValueLimit{20'000'000, "metrics times runs in a comparison", kCutIt};

// Over a whole run.
double TypicalTime(const SpanFigures& span) {
  return span.per_frame.count > 0
             ? static_cast<double>(span.per_frame.low_ns) * static_cast<double>(span.per_frame.count)
             : static_cast<double>(span.per_call.low_ns) * static_cast<double>(span.calls);
}

// Span N is node N + 1.
CallTree TreeOfSpans(const RunMetrics& run) {
  CallTree tree;
  for (const SpanFigures& span : run.spans) {
    const std::uint32_t parent = span.parent == SpanFigures::kRoot ? CallTree::kRoot : span.parent + 1;
    const Int128 time = span.cpu_ns ? *span.cpu_ns : static_cast<Int128>(TypicalTime(span));
    tree.nodes.push_back({parent, static_cast<std::uint32_t>(tree.calls.size()), time});
    tree.calls.push_back({span.name});
  }
  return tree;
}

// Paths of one name are kept apart if a rule or a budget tells them apart.
Division::KeyOfPath KeyByRules(const Rules& rules) {
  if (rules.by_path) return [](const Division&, std::uint32_t path) { return std::to_string(path); };
  std::set<std::string> globs;
  const auto add = [&](const std::string& glob) { globs.insert({glob, glob.substr(0, glob.rfind(':'))}); };
  for (const Rule& rule : rules.rules) add(rule.selector.match);
  for (const Budget& budget : rules.budgets) add(budget.selector.match);
  globs.erase("*");
  return [globs](const Division& division, std::uint32_t path) {
    const std::string text = globs.empty() ? "" : division.PathText(path);
    std::string key;
    for (const std::string& glob : globs)
      key += GlobMatches(glob, division.trees[0].CallOf(path).name) || GlobMatches(glob, text) ? '1' : '0';
    return key;
  };
}

// An integer, unless rounding would lose too much of a scaled count.
Number AsValue(double amount, bool is_time) {
  constexpr double kFinerThanRounding = 1e4;
  const bool rounds = is_time || amount == std::round(amount) || std::abs(amount) >= kFinerThanRounding;
  return rounds ? Rounded(amount) : Number::Real(amount);
}

}  // namespace

struct TableBuilder::SpanAmounts {
  Amounts typical, total, cpu, steady, calls, frames;
  std::map<std::string, Amounts> counts;
  // For each side: how many of the part's paths have whole calls, and how many of those have each count.
  std::array<std::size_t, 2> measured_paths{};
  std::map<std::string, std::array<std::size_t, 2>> counted_paths;
  bool has_cpu = false;
  bool lacks_cpu = false;
  bool steady_calls = true;
  std::uint64_t samples = 0;
  double spread = 0;
};

TableBuilder::TableBuilder(MetricTable& table, const Capture& base, const Capture& head)
    : table_(table), base_runs_(base.size()) {
  for (const Capture* side : {&base, &head}) {
    for (const RunMetrics& run : *side) runs_.push_back(&run);
  }
}

double TableBuilder::ScaleOf(std::size_t run) const {
  return table_.scaled ? table_.Frames() / static_cast<double>(runs_[run]->frames) : 1;
}

void TableBuilder::Tally(Amounts& amounts, bool is_own, std::size_t run, double amount) const {
  std::vector<double>& sums = is_own ? amounts.own : amounts.hosted;
  sums.resize(runs_.size());
  sums[run] += amount;
}

Metric& TableBuilder::AddMetric(std::uint32_t part, MetricKind kind, std::string_view unit, const Amounts& amounts,
                                double weight) {
  kValueLimit.Check(table_.metrics.size() * runs_.size());
  Part& entry = table_.parts[part];
  entry.metrics.push_back(static_cast<std::uint32_t>(table_.metrics.size()));
  Metric& metric = table_.metrics.emplace_back(Metric{.kind = kind,
                                                      .name = entry.name,
                                                      .unit = std::string(unit),
                                                      .role = MetricRole::kPart,
                                                      .part = part,
                                                      .weight = weight,
                                                      .summed = true});
  for (std::size_t run = 0; run < runs_.size(); ++run) {
    if (!entry.in_side.at(SideOf(run))) continue;
    const double own = amounts.own.empty() ? 0 : amounts.own[run];
    const double hosted = amounts.hosted.empty() ? 0 : amounts.hosted[run];
    (SideOf(run) == 0 ? metric.base : metric.head)
        .push_back(AsValue((own + hosted) * ScaleOf(run) / weight, metric.IsTime()));
    if (SideOf(run) == 1 && !amounts.own.empty()) metric.measured_head.push_back(Rounded(own));
  }
  return metric;
}

void TableBuilder::TallySpan(SpanAmounts& into, bool is_own, std::size_t run, const SpanFigures& span,
                             double undisturbed) const {
  Tally(into.typical, is_own, run, TypicalTime(span));
  Tally(into.total, is_own, run, static_cast<double>(span.total_ns));
  Tally(into.cpu, is_own, run, static_cast<double>(span.cpu_ns.value_or(0)));
  Tally(into.steady, is_own, run, static_cast<double>(span.cpu_ns.value_or(span.total_ns)) * undisturbed);
  for (const auto& [name, count] : span.counts) Tally(into.counts[name], is_own, run, static_cast<double>(count));
  if (!is_own) return;
  Tally(into.calls, true, run, static_cast<double>(span.calls));
  Tally(into.frames, true, run, static_cast<double>(span.per_frame.count));
  if (span.calls == 0) return;
  (span.cpu_ns ? into.has_cpu : into.lacks_cpu) = true;
  into.steady_calls &= span.steady_calls;
  const Typical& within = span.per_frame.count > 0 ? span.per_frame : span.per_call;
  into.samples = std::max(into.samples, within.count);
  into.spread = std::max(into.spread, within.spread);
  if (span.per_call.count == 0) return;
  ++into.measured_paths.at(SideOf(run));
  for (const auto& [name, count] : span.counts) ++into.counted_paths[name].at(SideOf(run));
}

void TableBuilder::AddSpans(const Rules& rules, bool by_pairs) {
  std::vector<CallTree> trees(runs_.size());
  std::vector<const CallTree*> pointers;
  for (std::size_t run = 0; run < runs_.size(); ++run) pointers.push_back(&(trees[run] = TreeOfSpans(*runs_[run])));
  const Division& spans = table_.spans =
      Division(pointers, base_runs_, KeyByRules(rules), "[spans on one side only]", table_.parts);
  kPathLimit.Check(spans.part_of.size() - 1);
  kValueLimit.Check(table_.parts.size() * runs_.size() * Index(MetricKind::kSpanCounter));

  std::vector<SpanAmounts> amounts(table_.parts.size());
  std::map<std::string, std::vector<double>> shares;
  for (std::size_t part = 1; part < amounts.size(); ++part) {
    const auto [known, added] = shares.try_emplace(table_.parts[part].name);
    if (added && by_pairs) known->second = UndisturbedShares(runs_, known->first);
    table_.shares_spans |= table_.parts[part].Shared();
  }
  for (std::size_t run = 0; run < runs_.size(); ++run) {
    for (std::size_t index = 0; index < runs_[run]->spans.size(); ++index) {
      const SpanFigures& span = runs_[run]->spans[index];
      const std::uint32_t path = spans.places[run][index + 1];
      const std::vector<double>& share = shares[span.name];
      // Calls that cannot be paired keep their CPU time, or else their typical time.
      const double unpaired = span.cpu_ns ? 1 : TypicalTime(span) / std::max(static_cast<double>(span.total_ns), 1.0);
      const double undisturbed = share.empty() ? unpaired : share[run];
      TallySpan(amounts[spans.part_of[path]], true, run, span, undisturbed);
      if (spans.host_of[path] != spans.part_of[path])
        TallySpan(amounts[spans.host_of[path]], false, run, span, undisturbed);
    }
  }
  if (!amounts[0].typical.hosted.empty()) {
    table_.strays = 0;
    AddMetric(table_.strays, MetricKind::kSpanTypical, "ns", amounts[0].typical, table_.Frames()).summed = false;
  }
  const bool any_steady = std::ranges::any_of(shares, [](const auto& entry) { return !entry.second.empty(); });
  for (std::uint32_t part = 1; part < amounts.size(); ++part) AddSpanMetrics(part, amounts[part], any_steady);
}

void TableBuilder::AddSpanMetrics(std::uint32_t part, const SpanAmounts& amounts, bool with_steady) {
  const std::size_t first = table_.metrics.size();
  // The typical time is that of a frame in which the span ran.
  const auto frames_in = [&](std::size_t run) {
    return std::clamp(amounts.frames.own[run], 1.0, std::max(static_cast<double>(runs_[run]->frames), 1.0));
  };
  const std::size_t model = table_.parts[part].in_side[0] ? 0 : base_runs_;
  Metric& typical = AddMetric(part, MetricKind::kSpanTypical, "ns", amounts.typical, frames_in(model) * ScaleOf(model));
  typical.summed = amounts.frames.own[model] == 0;
  for (std::size_t index = 0; index < typical.measured_head.size(); ++index)
    typical.measured_head[index] = Rounded(typical.measured_head[index].Approximate() / frames_in(base_runs_ + index));

  AddMetric(part, MetricKind::kSpanTotal, "ns", amounts.total);
  if (!amounts.lacks_cpu && amounts.has_cpu) AddMetric(part, MetricKind::kSpanCpu, "ns", amounts.cpu);
  if (with_steady) AddMetric(part, MetricKind::kSpanSteady, "ns", amounts.steady).measured_head.clear();
  AddMetric(part, MetricKind::kSpanCalls, "count", amounts.calls).steady = amounts.steady_calls;
  for (const auto& [name, counted] : amounts.counted_paths) {
    Metric& metric = AddMetric(part, MetricKind::kSpanCounter, UnitOfSpanCount(name), amounts.counts.at(name));
    metric.counter = name;
    for (const std::size_t side : {0, 1}) {
      if (counted.at(side) == amounts.measured_paths.at(side)) continue;
      (side == 0 ? metric.base : metric.head).clear();
      metric.doubt = {Doubt::kIncomparable,
                      fmt::format("not every span of the {} has its {}", side == 0 ? "base" : "head", name)};
    }
    if (metric.head.empty()) metric.measured_head.clear();
  }

  const std::string path = table_.spans.PathText(table_.parts[part].heaviest_path);
  kPathBytesLimit.Check(path_bytes_ += path.size());
  for (Metric& metric : std::span(table_.metrics).subspan(first)) {
    const std::string suffix = metric.counter.empty() ? "" : ":" + metric.counter;
    metric.name += suffix;
    metric.path = path + suffix;
    metric.samples = amounts.samples;
    metric.spread = amounts.spread;
  }
}

void TableBuilder::AddFunctions() {
  std::vector<const CallTree*> trees;
  for (const RunMetrics* run : runs_) trees.push_back(&run->calls);
  const auto first = static_cast<std::uint32_t>(table_.parts.size());
  const Division& functions = table_.functions = Division(
      trees, base_runs_, [](const Division&, std::uint32_t) { return ""; }, "[functions on one side only]",
      table_.parts);
  std::vector<Amounts> amounts(table_.parts.size() - first);
  const SampleUnit unit =
      UnitOfSamples(**std::ranges::max_element(runs_, {}, [](const RunMetrics* run) { return run->calls.Total(); }));
  double sample_weight = 0;
  for (std::size_t run = 0; run < runs_.size(); ++run) {
    if (!table_.simulated) sample_weight = std::max(sample_weight, trees[run]->weighting.typical * unit.factor);
    for (std::size_t node = 1; node < trees[run]->nodes.size(); ++node) {
      const std::uint32_t path = functions.places[run][node];
      const double weight = static_cast<double>(trees[run]->nodes[node].self) * unit.factor;
      if (weight == 0) continue;
      Tally(amounts[functions.part_of[path] - first], true, run, weight);
      if (functions.host_of[path] != functions.part_of[path])
        Tally(amounts[functions.host_of[path] - first], false, run, weight);
    }
  }
  // A function that only one side sampled says little by itself, so it counts only for its host.
  for (std::uint32_t index = 0; index < amounts.size(); ++index) {
    const bool has_weight = !amounts[index].own.empty() || !amounts[index].hosted.empty();
    if (has_weight && table_.parts[first + index].Shared())
      AddMetric(first + index, MetricKind::kFunction, unit.name, amounts[index]).sample_weight = sample_weight;
  }
}

void TableBuilder::AddFigures() {
  std::map<std::pair<MetricKind, std::string_view>, std::size_t> known;
  // The recorder can tell a program's waiting only in some runs, and a choice of runs would be biased.
  const bool all_waits_known = std::ranges::all_of(
      runs_, [](const RunMetrics* run) { return std::ranges::count(run->figures, kProcessWait, &Figure::name) > 0; });
  for (std::size_t run = 0; run < runs_.size(); ++run) {
    for (const Figure& figure : runs_[run]->figures) {
      if (figure.name == kProcessWait && !all_waits_known) continue;
      const auto [place, added] = known.try_emplace({figure.kind, figure.name}, table_.metrics.size());
      if (added) {
        kValueLimit.Check(table_.metrics.size() * runs_.size());
        const bool summed = figure.kind == MetricKind::kCounter || figure.kind == MetricKind::kCounterEnd ||
                            figure.kind == MetricKind::kEvent ||
                            (figure.kind == MetricKind::kProcess && figure.unit == "ns");
        const bool is_pass = figure.kind == MetricKind::kGpuTime && figure.name != kGpuFrameMetric;
        table_.metrics.push_back({.kind = figure.kind,
                                  .name = figure.name,
                                  .role = is_pass ? MetricRole::kPart : MetricRole::kAlone,
                                  .weight = summed ? 1 : table_.Frames(),
                                  .summed = summed,
                                  .samples = figure.samples});
      }
      Metric& metric = table_.metrics[place->second];
      if (metric.unit.empty()) metric.unit = figure.unit;
      metric.estimated |= figure.estimated;
      metric.samples = std::min(metric.samples, figure.samples);
      metric.spread = std::max(metric.spread, figure.spread);
      if (SideOf(run) == 1) metric.measured_head.push_back(figure.value);
      const bool scales = metric.summed && ScaleOf(run) != 1;
      (SideOf(run) == 0 ? metric.base : metric.head)
          .push_back(scales ? AsValue(figure.value.Approximate() * ScaleOf(run), false) : figure.value);
    }
  }
}

}  // namespace ludus::trace
