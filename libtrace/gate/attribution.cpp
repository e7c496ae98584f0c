// Turns regressed metrics into causes, each named once.

#include <algorithm>
#include <cmath>
#include <set>

#include "libtrace/gate/comparison.hpp"
#include "libtrace/gate/judge.hpp"
#include "libtrace/gate/statistics.hpp"

namespace ludus::trace {
namespace {

constexpr std::uint32_t kNone = Metric::kNone;
// An ancestor that adds less than this share of what a descendant adds is showing that one's side effects.
constexpr double kSideEffect = 0.2;
// A span whose CPU time explains less than this share of its added wall time was waiting.
constexpr double kWaiting = 0.25;
// The call count is the whole cause above one minus this share of the change, and no cause under it.
constexpr double kMinorCause = 0.3;
constexpr std::size_t kFewestInBroad = 4;
constexpr double kStandsOut = 0.10;

class Attribution {
 public:
  explicit Attribution(const MetricTable& table)
      : table_(table), frames_(static_cast<double>(std::max<std::uint64_t>(table.base_frames, 1))) {}

  std::vector<Finding> Findings() {
    std::vector<std::optional<Finding>> by_span(table_.spans.size());
    for (std::uint32_t span = 0; span < by_span.size(); ++span) by_span[span] = FindingFor(span);
    SpareAncestors(by_span);
    BlameNewSpans(by_span);
    std::vector<Finding> findings;
    for (std::optional<Finding>& finding : by_span) {
      if (finding) findings.push_back(std::move(*finding));
    }
    const auto is_waiting = [&](const Finding& finding) { return IsWaiting(finding); };
    if (!std::all_of(findings.begin(), findings.end(), is_waiting)) std::erase_if(findings, is_waiting);
    GatherBroad(findings);
    AddCounters(findings);
    AddOthers(findings);
    std::stable_sort(findings.begin(), findings.end(),
                     [](const Finding& first, const Finding& second) { return first.added_ns > second.added_ns; });
    return findings;
  }

 private:
  [[nodiscard]] std::uint32_t IndexOf(const Metric& metric) const {
    return static_cast<std::uint32_t>(&metric - table_.metrics.data());
  }
  [[nodiscard]] const Metric& Evidence(const Finding& finding) const { return table_.metrics[finding.metric]; }
  [[nodiscard]] double ChangeOf(const Finding& finding) const {
    return Evidence(finding).judgement.change.value_or(HUGE_VAL);
  }

  [[nodiscard]] double Added(const Metric& metric) const {
    const double base = Median(metric.base);
    const double difference = metric.judgement.change ? base * *metric.judgement.change : Median(metric.head) - base;
    return metric.kind == MetricKind::kGpuTime ? difference : difference * metric.weight / frames_;
  }

  [[nodiscard]] std::optional<Finding> FindingFor(std::uint32_t span) const {
    const Metric* calls = table_.Of(span, MetricKind::kSpanCalls);
    const Metric* evidence = nullptr;
    // The typical time is the steadiest evidence, unless a sum shows far more: hitches.
    for (const MetricKind kind : {MetricKind::kSpanTypical, MetricKind::kSpanCpu, MetricKind::kSpanTotal}) {
      const Metric* metric = table_.Of(span, kind);
      if (metric == nullptr || !metric->Regressed()) continue;
      if (evidence == nullptr || (kind == MetricKind::kSpanCpu && Added(*metric) > 2 * Added(*evidence)))
        evidence = metric;
    }
    if (calls == nullptr || (evidence == nullptr && !calls->Regressed())) return std::nullopt;
    const MetricTable::Span& entry = table_.spans[span];
    Finding finding{Finding::Kind::kSpan, entry.name, entry.path};
    finding.metric = IndexOf(evidence != nullptr ? *evidence : *calls);
    finding.calls = IndexOf(*calls);
    finding.added_ns = Added(evidence != nullptr ? *evidence : *table_.Of(span, MetricKind::kSpanTypical));
    const double explained = std::log1p(calls->judgement.change.value_or(0)) / std::log1p(ChangeOf(finding));
    finding.cause = explained > 1 - kMinorCause ? Finding::Cause::kMoreCalls
                    : explained > kMinorCause   ? Finding::Cause::kBoth
                                                : Finding::Cause::kEachCall;
    return finding;
  }

  // Whether what was found in an ancestor comes from what was found in its descendant.
  [[nodiscard]] bool Explains(const Finding& descendant, const Finding& ancestor) const {
    const Metric& evidence = Evidence(ancestor);
    if (evidence.kind == MetricKind::kSpanCalls || ancestor.cause == Finding::Cause::kMoreCalls) return false;
    // A span without a CPU clock leaves its CPU time to the nearest ancestor that has one.
    if (evidence.kind == MetricKind::kSpanCpu &&
        table_.Of(Evidence(descendant).span, MetricKind::kSpanCpu) == nullptr &&
        !table_.Of(evidence.span, MetricKind::kSpanTypical)->Regressed()) {
      return true;
    }
    // Making more calls takes a caller some time of its own.
    const double share = descendant.cause == Finding::Cause::kEachCall ? kSideEffect : 1;
    return ancestor.added_ns.value_or(0) < share * descendant.added_ns.value_or(0);
  }

  void SpareAncestors(std::vector<std::optional<Finding>>& by_span) const {
    std::vector<bool> spared(by_span.size());
    for (std::uint32_t span = 0; span < by_span.size(); ++span) {
      const std::optional<Finding>& finding = by_span[span];
      if (!finding) continue;
      for (std::uint32_t above = table_.spans[span].parent; above != kNone; above = table_.spans[above].parent) {
        const std::optional<Finding>& ancestor = by_span[above];
        if (ancestor && Explains(*finding, *ancestor)) spared[above] = true;
      }
    }
    // A span that is called more often only because its caller is hands its added time to that caller.
    for (auto span = static_cast<std::uint32_t>(by_span.size()); span-- > 0;) {
      const std::uint32_t parent = table_.spans[span].parent;
      std::optional<Finding>& finding = by_span[span];
      if (spared[span]) finding.reset();
      if (!finding || finding->cause != Finding::Cause::kMoreCalls || parent == kNone) continue;
      std::optional<Finding>& caller = by_span[parent];
      if (!caller || spared[parent] || caller->cause != Finding::Cause::kMoreCalls) continue;
      const auto growth = [&](const Finding& one) { return table_.metrics[one.calls].judgement.change.value_or(0); };
      if (growth(*finding) * (1 - kMinorCause) > growth(*caller)) continue;
      caller->added_ns = caller->added_ns.value_or(0) + finding->added_ns.value_or(0);
      finding.reset();
    }
  }

  void BlameNewSpans(std::vector<std::optional<Finding>>& by_span) const {
    std::vector<std::uint32_t> hosts(by_span.size(), kNone);
    std::vector<std::uint32_t> largest(by_span.size(), kNone);
    std::vector<double> net(by_span.size());  // What came, less what went: nothing, for a span that was renamed.
    const auto added = [&](std::uint32_t span) { return Added(*table_.Of(span, MetricKind::kSpanTypical)); };
    for (std::uint32_t span = 0; span < by_span.size(); ++span) {
      const MetricTable::Span& entry = table_.spans[span];
      const std::uint32_t host = hosts[span] = entry.Shared()          ? span
                                               : entry.parent != kNone ? hosts[entry.parent]
                                                                       : kNone;
      if (host == span || host == kNone) continue;
      net[host] += added(span);
      if (entry.in_head && (largest[host] == kNone || added(span) > added(largest[host]))) largest[host] = span;
    }
    for (std::uint32_t host = 0; host < by_span.size(); ++host) {
      std::optional<Finding>& finding = by_span[host];
      if (!finding || largest[host] == kNone || net[host] < finding->added_ns.value_or(0) / 2) continue;
      finding->name = table_.spans[largest[host]].name;
      finding->path = table_.spans[largest[host]].path;
      finding->cause = Finding::Cause::kNewSpan;
      finding->calls = IndexOf(*table_.Of(largest[host], MetricKind::kSpanCalls));
    }
  }

  [[nodiscard]] bool IsWaiting(const Finding& finding) const {
    const Metric* cpu = table_.Of(Evidence(finding).span, MetricKind::kSpanCpu);
    return cpu != nullptr && Evidence(finding).IsTime() && !cpu->Regressed() &&
           Added(*cpu) < kWaiting * finding.added_ns.value_or(0);
  }

  // When most of the program got slower, the spans where that could be proven are not its cause.
  void GatherBroad(std::vector<Finding>& findings) const {
    std::vector<double> changes;
    double added = 0;
    for (const Metric& metric : table_.metrics) {
      if (metric.kind != MetricKind::kSpanTypical || !metric.Gated() || !metric.judgement.change) continue;
      if (metric.share >= kNegligibleShare) changes.push_back(*metric.judgement.change);
      added += Added(metric);
    }
    if (changes.empty()) return;
    std::sort(changes.begin(), changes.end());
    const double common = changes[(changes.size() - 1) / 2];
    const auto stands_out = [&](const Finding& finding) {
      return !Evidence(finding).IsTime() || finding.cause == Finding::Cause::kNewSpan ||
             ChangeOf(finding) > 2 * common + kStandsOut;
    };
    const auto first = std::stable_partition(findings.begin(), findings.end(), stands_out);
    const auto count = static_cast<std::size_t>(findings.end() - first);
    if (count < kFewestInBroad || common <= Evidence(*first).policy.floor) return;

    std::stable_sort(first, findings.end(),
                     [&](const Finding& one, const Finding& other) { return ChangeOf(one) < ChangeOf(other); });
    Finding broad{Finding::Kind::kBroad, "broad slowdown", "", first[static_cast<std::ptrdiff_t>(count / 2)].metric};
    double proven = 0;
    for (auto member = first; member != findings.end(); ++member) {
      broad.members.push_back(member->path);
      proven += member->added_ns.value_or(0);
    }
    findings.erase(first, findings.end());
    for (const Finding& finding : findings) added -= finding.added_ns.value_or(0);
    broad.added_ns = std::max(added, proven);
    findings.push_back(std::move(broad));
  }

  // Counts are self figures that mostly repeat, so each one that regressed is a cause. The largest gain comes first.
  void AddCounters(std::vector<Finding>& findings) const {
    const auto first = static_cast<std::ptrdiff_t>(findings.size());
    for (const Metric& metric : table_.metrics) {
      if (metric.kind == MetricKind::kSpanCounter && metric.Regressed())
        findings.push_back({Finding::Kind::kSpan, table_.spans[metric.span].name, metric.path, IndexOf(metric)});
    }
    const auto gain = [&](const Finding& finding) { return Evidence(finding).head_share - Evidence(finding).share; };
    std::stable_sort(findings.begin() + first, findings.end(),
                     [&](const Finding& one, const Finding& other) { return gain(one) > gain(other); });
  }

  // Times of whole frames and processes follow from their parts, and are causes only where no part is.
  void AddOthers(std::vector<Finding>& findings) const {
    for (const Metric& metric : table_.metrics) {
      if (metric.kind == MetricKind::kGpuTime && metric.name != kGpuFrameMetric && metric.Regressed())
        findings.push_back({Finding::Kind::kGpuPass, metric.name, metric.name, IndexOf(metric), Added(metric)});
    }
    const bool explained = !findings.empty();
    const Metric* cpu = table_.Find(MetricKind::kProcess, kProcessCpu);
    std::set<std::string_view> named;
    for (const Metric& metric : table_.metrics) {
      if (IsOfSpan(metric.kind) || !metric.Regressed()) continue;
      const bool is_series = metric.kind >= MetricKind::kCounter && metric.kind <= MetricKind::kCapacity;
      if (metric.IsTime() && !is_series && explained) continue;
      if (metric.IsTime() && metric.kind == MetricKind::kEvent && cpu != nullptr && cpu->Regressed()) continue;
      if (named.insert(metric.name).second)
        findings.push_back({Finding::Kind::kMetric, metric.name, metric.name, IndexOf(metric)});
    }
  }

  const MetricTable& table_;
  double frames_;
};

}  // namespace

std::vector<Finding> Attribute(const MetricTable& table) { return Attribution(table).Findings(); }

}  // namespace ludus::trace
