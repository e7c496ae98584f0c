// Turns regressed metrics into causes, each named once. A total or a pool is a cause only where no part of it is.

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include "libtrace/gate/comparison.hpp"
#include "libtrace/gate/statistics.hpp"

namespace ludus::trace {
namespace {

// The call count is the whole cause above one minus this share of the change, and no cause under it.
constexpr double kMinorCause = 0.3;
// Added work explains a wait of up to this many times as long, since threads may share their CPUs with others.
constexpr double kWaitForWork = 4;
constexpr std::ptrdiff_t kFewestInBroad = 4;

class Blamer {
 public:
  explicit Blamer(const MetricTable& table) : table_(table) {}

  std::vector<Finding> Findings() {
    for (std::uint32_t part = 0; part < table_.parts.size(); ++part) {
      const Metric* evidence = EvidenceOf(part);
      if (evidence != nullptr && evidence->role == MetricRole::kPart) findings_.push_back(FindingOfPart(*evidence));
    }
    SpareBystanders();
    AddBroad(table_.all_spans);
    AddBroad(table_.all_functions);
    AddBenchmarks();
    AddOthers();
    std::ranges::stable_sort(findings_, std::greater(), [&](const Finding& finding) {
      const Metric& evidence = Evidence(finding);
      return evidence.simulated && evidence.role == MetricRole::kPart ? Added(evidence) : finding.added_ns;
    });
    return std::move(findings_);
  }

 private:
  [[nodiscard]] const Metric& Evidence(const Finding& finding) const { return table_.metrics[finding.metric]; }

  [[nodiscard]] double Added(const Metric& metric) const { return metric.AddedToRun() / table_.Frames(); }

  [[nodiscard]] Finding FindingOf(Finding::Kind kind, const Metric& metric) const {
    return {kind, metric.name, metric.FullName(), table_.IndexOf(metric),
            metric.IsTime() ? std::optional(Added(metric)) : std::nullopt};
  }

  [[nodiscard]] const Metric* EvidenceOf(std::uint32_t part) const {
    for (const MetricKind kind : {MetricKind::kSpanCpu, MetricKind::kSpanSteady, MetricKind::kSpanTypical,
                                  MetricKind::kSpanTotal, MetricKind::kSpanCalls, MetricKind::kFunction}) {
      const Metric* metric = table_.Of(part, kind);
      if (metric == nullptr || !metric->Regressed()) continue;
      const Metric* wall = metric->IsSpanTime() ? table_.Of(part, MetricKind::kSpanTypical) : nullptr;
      const bool mostly_waits_longer =
          wall != nullptr && wall->waiting && wall->Regressed() && Added(*wall) > kWaitForWork * Added(*metric);
      return mostly_waits_longer ? wall : metric;
    }
    return nullptr;
  }

  // The part that only the head has, if most of its host's gain is in such parts. One that was renamed gains nothing.
  [[nodiscard]] std::optional<std::uint32_t> NewcomerIn(const Division& division, std::uint32_t host) const {
    std::map<std::uint32_t, double> gains;
    for (std::uint32_t path = 1; path < division.host_of.size(); ++path) {
      if (division.host_of[path] == host) gains[division.part_of[path]] += division.Gain(path);
    }
    const double own = std::exchange(gains[host], 0);
    double hosted = 0;
    for (const auto& [part, gain] : gains) hosted += gain;
    if (hosted <= std::max(own, 0.0)) return std::nullopt;
    return std::ranges::max_element(gains, {}, [](const auto& entry) { return entry.second; })->first;
  }

  [[nodiscard]] Finding FindingOfPart(const Metric& evidence) const {
    const bool is_span = IsOfSpan(evidence.kind);
    const Division& division = is_span ? table_.spans : table_.functions;
    const std::uint32_t part = NewcomerIn(division, evidence.part).value_or(evidence.part);
    const std::uint32_t path = table_.parts[part].path_of_most_gain;
    Finding finding = FindingOf(is_span ? Finding::Kind::kSpan : Finding::Kind::kFunction, evidence);
    finding.name = table_.parts[part].name;
    finding.path = division.PathText(path);
    if (const Metric* calls = table_.Of(part, MetricKind::kSpanCalls)) {
      finding.calls = table_.IndexOf(*calls);
      if (calls == &evidence) finding.added_ns = Added(*table_.TimeOf(part));
      const double explained =
          std::log1p(calls->judgement.change.value_or(0)) / std::log1p(evidence.judgement.change.value_or(HUGE_VAL));
      finding.cause = explained > 1 - kMinorCause ? Finding::Cause::kMoreCalls
                      : explained > kMinorCause   ? Finding::Cause::kBoth
                                                  : Finding::Cause::kEachCall;
    }
    if (evidence.waiting) finding.cause = Finding::Cause::kWaiting;
    if (part != evidence.part) finding.cause = Finding::Cause::kNew;
    if (is_span) return finding;
    finding.source = division.trees[0].CallOf(path);
    finding.own_function = NearestOwnFunction(division, part);
    if (finding.own_function && finding.own_function->name == finding.name) finding.own_function.reset();
    return finding;
  }

  // A span may only wait for a slower one, or hold the CPU time of a slower child that has no CPU clock of its own.
  void SpareBystanders() {
    std::set<std::uint32_t> holders;
    double added_work_ns = 0;
    for (const Finding& finding : findings_) {
      const Metric& evidence = Evidence(finding);
      if (!evidence.waiting) added_work_ns += finding.added_ns.value_or(0);
      if (!evidence.IsSpanTime() || table_.Of(evidence.part, MetricKind::kSpanCpu) != nullptr) continue;
      holders.insert(
          table_.spans.part_of[table_.spans.trees[0].nodes[table_.parts[evidence.part].heaviest_path].parent]);
    }
    std::erase_if(findings_, [&](const Finding& finding) {
      const Metric& evidence = Evidence(finding);
      return (evidence.waiting && finding.added_ns <= kWaitForWork * added_work_ns) ||
             (evidence.kind == MetricKind::kSpanCpu && holders.contains(evidence.part) &&
              !table_.Of(evidence.part, MetricKind::kSpanTypical)->Regressed());
    });
  }

  // When a total regressed, the parts that grew by about as much as it did are no more to blame than the rest.
  void AddBroad(std::uint32_t total_part) {
    const Metric* total = EvidenceOf(total_part);
    const Metric* sum = total != nullptr ? total : EvidenceOf(PoolOf(total_part));
    if (sum == nullptr) return;
    std::vector<double> changes;
    for (const Metric& metric : table_.metrics) {
      if (metric.kind == sum->kind && metric.role == MetricRole::kPart && metric.judgement.change)
        changes.push_back(*metric.judgement.change);
    }
    std::ranges::sort(changes);
    const double common = changes.empty() ? 0 : changes[(changes.size() - 1) / 2];
    const auto alike = std::stable_partition(findings_.begin(), findings_.end(), [&](const Finding& finding) {
      const Metric& evidence = Evidence(finding);
      return common <= evidence.policy.limits.floor || finding.cause == Finding::Cause::kNew ||
             evidence.judgement.change.value_or(HUGE_VAL) > 2 * common + evidence.policy.limits.tolerance;
    });
    if (!findings_.empty() && findings_.end() - alike < kFewestInBroad) return;
    Finding broad = FindingOf(Finding::Kind::kBroad, *sum);
    broad.name = "broad slowdown";
    broad.path = "";
    for (const Finding& member : std::span(alike, findings_.end())) broad.members.push_back(member.path);
    findings_.erase(alike, findings_.end());
    for (const Finding& finding : findings_) {
      if (broad.added_ns && sum == total) *broad.added_ns -= finding.added_ns.value_or(0);
    }
    if (total_part == table_.all_functions) broad.own_function = NearestOwnFunction(table_.functions, Metric::kNone);
    findings_.push_back(std::move(broad));
  }

  [[nodiscard]] std::uint32_t PoolOf(std::uint32_t total_part) const {
    const auto pool = std::ranges::find_if(table_.metrics, [&](const Metric& metric) {
      return metric.role == MetricRole::kPool && table_.TotalOf(metric)->part == total_part &&
             total_part != Metric::kNone;
    });
    return pool != table_.metrics.end() ? pool->part : Metric::kNone;
  }

  // Each is its own total, so the worst is the one that grew by the largest factor. The evidence is the
  // time that a pass would rest on, unless the other grew by far more.
  void AddBenchmarks() {
    std::map<std::string_view, const Metric*> evidence;
    for (const Metric& metric : table_.metrics) {
      if (!IsOfBenchmark(metric.kind) || !metric.Regressed()) continue;
      const Metric*& best = evidence[metric.name];
      const auto weight = [&](const Metric& time) {
        return Added(time) * (time.policy.standing == Standing::kRequired ? kWaitForWork : 1);
      };
      if (best == nullptr || weight(metric) > weight(*best)) best = &metric;
    }
    std::vector<Finding> findings;
    findings.reserve(evidence.size());
    for (const auto& [name, metric] : evidence)
      findings.push_back({Finding::Kind::kBenchmark, metric->name, metric->name, table_.IndexOf(*metric)});
    std::ranges::stable_sort(findings, std::greater(), [&](const Finding& finding) {
      return Evidence(finding).judgement.change.value_or(HUGE_VAL);
    });
    findings_.insert(findings_.end(), findings.begin(), findings.end());
  }

  void AddOthers() {
    std::vector<const Metric*> parts;
    std::vector<const Metric*> wholes;
    for (const Metric& metric : table_.metrics) {
      if (!metric.Regressed() || metric.kind < MetricKind::kSpanCounter || metric.kind == MetricKind::kFunction ||
          IsOfBenchmark(metric.kind))
        continue;
      // The functions that are blamed already explain the count that they divide.
      if (metric.simulated &&
          std::ranges::any_of(findings_, [&](const Finding& finding) { return Evidence(finding).simulated; }))
        continue;
      (metric.role == MetricRole::kPart ? parts : wholes).push_back(&metric);
    }
    std::ranges::stable_sort(parts, std::greater(), [&](const Metric* metric) {
      return Added(*metric) / std::max(metric->policy.material, 1.0);
    });
    std::set<std::string_view> named;
    for (const Metric* metric : parts) {
      const bool of_span = metric->part != Metric::kNone;
      findings_.push_back(FindingOf(of_span ? Finding::Kind::kSpan : Finding::Kind::kGpuPass, *metric));
      if (of_span) findings_.back().name = table_.parts[metric->part].name;
      if (of_span) named.insert(metric->counter);
    }
    // The times of the whole program all follow from the same cause, so only the most telling one is named.
    bool time_explained =
        std::ranges::any_of(findings_, [](const Finding& finding) { return finding.added_ns.has_value(); });
    std::ranges::stable_sort(
        wholes, {}, [](const Metric* metric) { return std::pair(metric->IsElapsedTime(), metric->IsEvent()); });
    for (const Metric* metric : wholes) {
      const bool is_series = metric->kind >= MetricKind::kCounter && metric->kind <= MetricKind::kCapacity;
      if (metric->IsTime() && !is_series && std::exchange(time_explained, true)) continue;
      if (!named.insert(metric->counter.empty() ? metric->name : metric->counter).second) continue;
      Finding& finding = findings_.emplace_back(FindingOf(Finding::Kind::kMetric, *metric));
      if (metric->IsProcess(kProcessCpu)) finding.own_function = NearestOwnFunction(table_.functions, Metric::kNone);
    }
  }

  const MetricTable& table_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> Blame(const MetricTable& table) { return Blamer(table).Findings(); }

}  // namespace ludus::trace
