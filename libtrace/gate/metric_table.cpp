#include "libtrace/gate/metric_table.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/format.h>

#include "libtrace/analysis/spans/grouping.hpp"
#include "libtrace/gate/statistics.hpp"

namespace ludus::trace {
namespace {

constexpr Limit kPathBytesLimit{64U << 20U, "bytes of call paths in a comparison"};
constexpr Limit kValueLimit{5'000'000, "call paths and counters times runs in a comparison"};

std::uint64_t MedianFrames(const Capture& capture) {
  std::vector<Number> counts;
  for (const RunMetrics& run : capture) counts.push_back(Number::Unsigned(run.frames));
  return MedianOf(counts).bits;
}

class MetricTableBuilder {
 public:
  MetricTableBuilder(MetricTable& table, const Capture& base, const Capture& head)
      : table_(table), base_runs_(base.size()) {
    for (const Capture* side : {&base, &head}) {
      for (const RunMetrics& run : *side) runs_.push_back(&run);
    }
  }

  void AddSpans() {
    for (std::size_t run = 0; run < runs_.size(); ++run) PlaceSpans(run);
    const auto count = static_cast<std::uint32_t>(table_.spans.size());
    for (std::uint32_t span = 0; span < count; ++span) AddSpanMetrics(span);
    table_.shares_spans =
        std::any_of(table_.spans.begin(), table_.spans.end(), std::mem_fn(&MetricTable::Span::Shared));
    std::vector<std::uint32_t> hosts(count);
    for (std::uint32_t span = 0; span < count; ++span) {
      const std::uint32_t parent = table_.spans[span].parent;
      hosts[span] = table_.spans[span].Shared() ? span : parent != Metric::kNone ? hosts[parent] : Strays();
      if (hosts[span] != span) Fold(span, hosts[span]);
    }
  }

  void AddFigures() {
    std::map<std::pair<MetricKind, std::string_view>, std::size_t> known;
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      for (const Figure& figure : runs_[run]->figures) {
        const auto [place, added] = known.try_emplace({figure.kind, figure.name}, table_.metrics.size());
        if (added) {
          kValueLimit.Check(known.size() * runs_.size());
          Metric& metric = table_.metrics.emplace_back();
          metric.kind = figure.kind;
          metric.name = figure.name;
          metric.samples = figure.samples;
          metric.summed = figure.kind == MetricKind::kCounter || figure.kind == MetricKind::kCounterEnd ||
                          figure.kind == MetricKind::kEvent ||
                          (figure.kind == MetricKind::kProcess && figure.unit == "ns");
        }
        Metric& metric = table_.metrics[place->second];
        if (metric.unit.empty()) metric.unit = figure.unit;
        metric.estimated |= figure.estimated;
        metric.samples = std::min(metric.samples, figure.samples);
        metric.spread = std::max(metric.spread, figure.spread);
        if (run >= base_runs_) metric.measured_head.push_back(figure.value);
        (run < base_runs_ ? metric.base : metric.head)
            .push_back(metric.summed ? Scaled(figure.value, run) : figure.value);
      }
    }
  }

 private:
  // Each run's figures for a span, or null.
  using Column = std::vector<const SpanFigures*>;

  void PlaceSpans(std::size_t run) {
    std::vector<std::uint32_t> places;
    for (const SpanFigures& figures : runs_[run]->spans) {
      const std::uint32_t parent = figures.parent == SpanFigures::kRoot ? Metric::kNone : places[figures.parent];
      const auto [place, added] = by_name_.try_emplace({parent, figures.name}, table_.spans.size());
      if (added) {
        std::string path =
            parent == Metric::kNone ? "" : table_.spans[parent].path + std::string(Grouping::kPathSeparator);
        table_.spans.push_back({figures.name, path.append(figures.name), parent});
        columns_.emplace_back(runs_.size());
        kPathLimit.Check(table_.spans.size());
        kPathBytesLimit.Check(path_bytes_ += path.size());
        kValueLimit.Check(columns_.size() * runs_.size());
      }
      places.push_back(place->second);
      columns_[place->second][run] = &figures;
      (run < base_runs_ ? table_.spans[place->second].in_base : table_.spans[place->second].in_head) = true;
    }
  }

  [[nodiscard]] Number Scaled(Number value, std::size_t run) const {
    if (!table_.scaled || runs_[run]->frames == table_.base_frames) return value;
    const double scaled =
        value.Approximate() * static_cast<double>(table_.base_frames) / static_cast<double>(runs_[run]->frames);
    constexpr double kFinerThanRounding = 1e4;
    return std::abs(scaled) >= kFinerThanRounding ? Rounded(scaled) : Number::Real(scaled);
  }

  // A run without the span spent nothing in it.
  template <class ValueOf>
  Metric& AddMetric(std::uint32_t span, MetricKind kind, bool summed, ValueOf value_of) {
    MetricTable::Span& entry = table_.spans[span];
    if (kind != MetricKind::kSpanCounter)
      entry.metrics.at(Index(kind)) = static_cast<std::uint32_t>(table_.metrics.size());
    Metric& metric = table_.metrics.emplace_back();
    metric.kind = kind;
    metric.name = entry.name;
    metric.path = entry.path;
    metric.unit = kind == MetricKind::kSpanCalls ? "count" : "ns";
    metric.span = span;
    metric.summed = summed;
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      if (!(run < base_runs_ ? entry.in_base : entry.in_head)) continue;
      Number value = columns_[span][run] != nullptr ? value_of(*columns_[span][run]) : Number{};
      if (run >= base_runs_) metric.measured_head.push_back(value);
      if (summed) value = Scaled(value, run);
      if (metric.IsTime() && value.IsReal()) value = Rounded(value.Approximate());
      (run < base_runs_ ? metric.base : metric.head).push_back(value);
    }
    return metric;
  }

  void AddSpanMetrics(std::uint32_t span) {
    Column present = columns_[span];
    std::erase_if(present, [](const SpanFigures* one) { return one == nullptr || one->calls == 0; });
    const auto all = [&](auto holds) { return std::all_of(present.begin(), present.end(), holds); };
    const bool framed = table_.base_frames > 0 && !present.empty() &&
                        all([](const SpanFigures* one) { return one->per_frame.count > 0; });

    Metric& typical = AddMetric(span, MetricKind::kSpanTypical, !framed, [framed](const SpanFigures& one) {
      return Number::Nearest(framed ? one.per_frame.low_ns : Int128{one.per_call.low_ns} * one.calls);
    });
    typical.samples = UINT64_MAX;
    for (const SpanFigures* one : present) {
      const Typical& within = framed ? one->per_frame : one->per_call;
      typical.samples = std::min(typical.samples, within.count);
      typical.spread = std::max(typical.spread, within.spread);
    }
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      const SpanFigures* one = columns_[span][run];
      if (one == nullptr) continue;
      const Typical& within = framed ? one->per_frame : one->per_call;
      double& fastest = run < base_runs_ ? typical.base_fastest : typical.head_fastest;
      if (within.least_ns > 0 && within.low_ns > 0)
        fastest = std::min(fastest, static_cast<double>(within.least_ns) / static_cast<double>(within.low_ns));
    }
    if (framed) typical.weight = static_cast<double>(present.front()->per_frame.count);
    const std::uint64_t samples = typical.samples;
    const double spread = typical.spread;
    const auto add_sum = [&](MetricKind kind, auto value_of) {
      Metric& metric = AddMetric(span, kind, true, value_of);
      metric.samples = samples;
      metric.spread = spread;
    };
    add_sum(MetricKind::kSpanTotal, [](const SpanFigures& one) { return Number::Signed(one.total_ns); });
    if (!present.empty() && all([](const SpanFigures* one) { return one->cpu_ns.has_value(); }))
      add_sum(MetricKind::kSpanCpu, [](const SpanFigures& one) { return Number::Signed(one.cpu_ns.value_or(0)); });
    AddMetric(span, MetricKind::kSpanCalls, true, [](const SpanFigures& one) {
      return Number::Unsigned(one.calls);
    }).steady = all([](const SpanFigures* one) { return one->steady_calls; });
    std::set<std::string> counted;
    for (const SpanFigures* one : present) {
      for (const auto& [name, amount] : one->counts) counted.insert(name);
    }
    for (const std::string& name : counted) AddCounter(span, name);
  }

  void AddCounter(std::uint32_t span, const std::string& name) {
    MetricTable::Span& entry = table_.spans[span];
    entry.counters[name] = static_cast<std::uint32_t>(table_.metrics.size());
    kValueLimit.Check(table_.metrics.size() / entry.metrics.size() * runs_.size());
    Metric& metric = AddMetric(span, MetricKind::kSpanCounter, true, [&](const SpanFigures& one) {
      return one.counts.contains(name) ? Number::Signed(one.counts.at(name)) : Number{};
    });
    metric.counter = name;
    metric.name.append(":").append(name);
    metric.path.append(":").append(name);
    metric.unit = UnitOfSpanCount(name);
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      const SpanFigures* one = columns_[span][run];
      if (one == nullptr || one->per_call.count == 0 || one->counts.contains(name)) continue;
      const bool in_base = run < base_runs_;
      (in_base ? metric.base : metric.head).clear();
      metric.doubt = {Doubt::kIncomparable,
                      fmt::format("not every span of the {} has its {}", in_base ? "base" : "head", name)};
    }
  }

  std::uint32_t Strays() {
    if (table_.strays != Metric::kNone) return table_.strays;
    table_.strays = static_cast<std::uint32_t>(table_.spans.size());
    const std::string name = "[spans on one side only]";
    table_.spans.push_back({name, name, Metric::kNone, true, true});
    columns_.emplace_back(runs_.size());
    Metric& typical =
        AddMetric(table_.strays, MetricKind::kSpanTypical, false, [](const SpanFigures&) { return Number{}; });
    typical.weight = static_cast<double>(std::max<std::uint64_t>(table_.base_frames, 1));
    return table_.strays;
  }

  void Fold(std::uint32_t span, std::uint32_t host) {
    for (const MetricKind kind : {MetricKind::kSpanTypical, MetricKind::kSpanTotal, MetricKind::kSpanCpu}) {
      const Metric* from = table_.Of(span, kind);
      if (from == nullptr || table_.Of(host, kind) == nullptr) continue;
      Fold(*from, table_.metrics[table_.spans[host].metrics.at(Index(kind))]);
    }
    for (const auto& [name, from] : table_.spans[span].counters) {
      const auto into = table_.spans[host].counters.find(name);
      if (into != table_.spans[host].counters.end()) Fold(table_.metrics[from], table_.metrics[into->second]);
    }
  }

  void Fold(const Metric& from, Metric& into) const {
    const std::vector<Number>& amounts = from.base.empty() ? from.head : from.base;
    std::vector<Number>& sums = from.base.empty() ? into.head : into.base;
    // The weight of a span that only the head has counts the head's frames.
    const bool rescale = from.base.empty() && !from.summed && table_.scaled;
    const double factor =
        from.weight / into.weight *
        (rescale ? static_cast<double>(table_.base_frames) / static_cast<double>(table_.head_frames) : 1);
    for (std::size_t run = 0; run < std::min(sums.size(), amounts.size()); ++run)
      sums[run] = sums[run] + Rounded(amounts[run].Approximate() * factor);
  }

  MetricTable& table_;
  std::size_t base_runs_;
  std::vector<const RunMetrics*> runs_;  // The base's, then the head's.
  std::map<std::pair<std::uint32_t, std::string_view>, std::uint32_t> by_name_;
  std::vector<Column> columns_;
  std::size_t path_bytes_ = 0;
};

void SetShares(MetricTable& table) {
  const auto cost = [](const Metric& metric) { return Median(metric.base) * metric.weight; };
  const auto is_part = [](const Metric& metric) {
    return metric.OnBothSides() && metric.IsTime() && metric.counter.empty() &&
           (IsOfSpan(metric.kind) || (metric.kind == MetricKind::kGpuTime && metric.name != kGpuFrameMetric));
  };
  std::array<double, kMetricKindCount> wholes{};
  std::map<std::string_view, double> counted;
  for (const Metric& metric : table.metrics) {
    if (is_part(metric)) wholes.at(Index(metric.kind)) += cost(metric);
    if (!metric.counter.empty() && metric.OnBothSides()) counted[metric.counter] += cost(metric);
  }
  const Metric* wall = table.Find(MetricKind::kProcess, kProcessWall);
  for (Metric& metric : table.metrics) {
    // The CPU time of a program that mostly waits is a small part of its cost.
    const bool is_cpu = metric.OnBothSides() && metric.IsTime() && wall != nullptr && wall->OnBothSides() &&
                        !table.shares_spans && (metric.kind == MetricKind::kEvent || metric.name == kProcessCpu);
    double whole = is_cpu ? cost(*wall) : is_part(metric) ? wholes.at(Index(metric.kind)) : 0;
    if (!metric.counter.empty() && metric.OnBothSides()) whole = counted[metric.counter];
    if (whole <= 0) continue;
    metric.share = std::min(cost(metric) / whole, 1.0);
    metric.head_share = Median(metric.head) * metric.weight / whole;
  }
}

}  // namespace

MetricTable::MetricTable(const Capture& base, const Capture& head) {
  const auto all_runs = [&](auto holds) {
    return std::all_of(base.begin(), base.end(), holds) && std::all_of(head.begin(), head.end(), holds);
  };
  if (all_runs([](const RunMetrics& run) { return run.frames > 0; })) {
    base_frames = MedianFrames(base);
    head_frames = MedianFrames(head);
    scaled = !all_runs([&](const RunMetrics& run) { return run.frames == base_frames; });
  }
  MetricTableBuilder builder(*this, base, head);
  builder.AddSpans();
  builder.AddFigures();
  SetShares(*this);
}

const Metric* MetricTable::Find(MetricKind kind, std::string_view name) const {
  const auto found = std::find_if(metrics.begin(), metrics.end(),
                                  [&](const Metric& metric) { return metric.kind == kind && metric.name == name; });
  return found == metrics.end() ? nullptr : &*found;
}

}  // namespace ludus::trace
