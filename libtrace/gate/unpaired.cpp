// Two captures made at different times hold no measure of the drift between them, except each other's spans. So a
// change must stand out from how far its peers moved. Where there are few, the spread between runs or within them
// counts too, and where there is none of that either, only a large change is believed.

#include <algorithm>
#include <array>
#include <cmath>

#include "libtrace/gate/judge.hpp"
#include "libtrace/gate/statistics.hpp"

namespace ludus::trace {
namespace {

constexpr double kLeastChange = 0.10;
constexpr double kChangeWithoutEvidence = 0.50;
constexpr double kPeerQuantile = 0.9;
constexpr double kScatterQuantile = 0.8;
constexpr double kPeerFactor = 4;
constexpr double kRunErrorFactor = 3;
constexpr double kSpreadFactor = 2;
constexpr double kShareAtFastest = 0.5;
// Where half of the spans' totals agree this well, the machine stood still, however many of the others moved.
constexpr double kStill = 0.005;
// Within this it was calm, and the few spans that moved are no measure of the rest.
constexpr double kCalm = 0.03;
constexpr double kCalmQuantile = 0.75;
// A span that is small, or very uneven from frame to frame, may be at the mercy of the kernel, and drift by itself.
constexpr double kSmallShare = 0.03;
constexpr double kErraticSpread = 0.10;
constexpr double kErraticSpreadFactor = 10;
constexpr std::size_t kEnoughPeers = 5;
constexpr std::size_t kEnoughRuns = 3;
constexpr std::uint64_t kEnoughSamples = 5;
constexpr double kLeastShareOfChange = 0.0005;
// How much starting a process varies by itself.
constexpr double kStartUpNs = 5e6;
constexpr double kStartUpBytes = 1U << 20U;
constexpr double kStartUpEvents = 100;
// A process with less CPU time than this share of its wall time waits by its own choice.
constexpr double kMostlyWaiting = 0.1;

bool HasRatio(const Metric& metric) {
  return metric.OnBothSides() && Median(metric.base) > 0 && Median(metric.head) > 0;
}

double Movement(const Metric& metric) { return std::abs(std::log(Median(metric.head) / Median(metric.base))); }

// How far the metrics of one kind moved.
class PeerMovements {
 public:
  void Add(const Metric& metric) {
    all_.push_back(Movement(metric));
    if (metric.share >= kNegligibleShare) weighty_.push_back(all_.back());
  }
  void Sort() {
    std::sort(all_.begin(), all_.end());
    std::sort(weighty_.begin(), weighty_.end());
  }

  [[nodiscard]] std::size_t Others(const Metric* member) const { return all_.size() - (member != nullptr ? 1 : 0); }

  // Leaving out `member`. Tiny spans are the noisiest, and are peers only to each other.
  [[nodiscard]] double Noise(const Metric* member, double quantile) const {
    const bool weighty = weighty_.size() > kEnoughPeers && (member == nullptr || member->share >= kNegligibleShare);
    const std::vector<double>& movements = weighty ? weighty_ : all_;
    const std::size_t others = movements.size() - (member != nullptr ? 1 : 0);
    if (others == 0) return 0;
    const auto rank = static_cast<std::size_t>(quantile * static_cast<double>(others - 1));
    return movements[member != nullptr && movements[rank] >= Movement(*member) ? rank + 1 : rank];
  }

 private:
  std::vector<double> all_, weighty_;
};

struct Noise {
  double to_prove = 0;
  double to_rule_out = 0;
  bool can_prove = true;
};

class UnpairedRule {
 public:
  UnpairedRule(const MetricTable& table, std::size_t tests) : table_(table), tests_(static_cast<double>(tests)) {
    for (const Metric& metric : table.metrics) {
      if (IsPeer(metric)) peers_.at(Index(metric.kind)).Add(metric);
    }
    for (PeerMovements& peers : peers_) peers.Sort();
    const PeerMovements& totals = peers_.at(Index(MetricKind::kSpanTotal));
    if (totals.Others(nullptr) < kEnoughPeers) return;
    const double scatter = totals.Noise(nullptr, 0.5);
    still_ = scatter < kStill;
    busy_ = scatter >= kCalm;
    if (!busy_) quantile_ = still_ ? 0.5 : kCalmQuantile;
  }

  void Judge(Metric& metric) const {
    const double worsening = Worsening(metric, Median(metric.base), Median(metric.head));
    Noise noise = NoiseOf(metric);
    // A span that wakes or awaits a thread is slow in as many frames as the scheduler likes, but not in its fastest.
    const double at_fastest = worsening + Worsening(metric, metric.base_fastest, metric.head_fastest);
    noise.can_prove &= at_fastest * worsening >= kShareAtFastest * worsening * worsening;
    Judgement& judgement = metric.judgement =
        Estimate(metric, worsening, noise.to_prove, std::max(worsening, 0.0) + noise.to_rule_out);
    const bool given = metric.policy.threshold_given;
    const double limit =
        given ? std::log1p(metric.policy.threshold) + 1e-12 : std::log1p(kLeastChange) + noise.to_prove;
    if (given || noise.can_prove) judgement.detectable = std::expm1(limit);
    const bool slight = !given && IsSlight(metric);
    if (std::abs(worsening) > limit && (given || (noise.can_prove && !slight))) {
      judgement.verdict = worsening > 0 ? Verdict::kRegressed : Verdict::kImproved;
      return;
    }
    judgement.negligible |= slight && worsening > 0;
    judgement.verdict = given ? Verdict::kUnchanged : PassOrNot(metric, judgement);
    judgement.suspicious = worsening > std::log1p(metric.policy.tolerance);
  }

 private:
  [[nodiscard]] bool IsPeer(const Metric& metric) const {
    const bool is_part = IsOfSpan(metric.kind) ? metric.span != table_.strays
                                               : metric.kind == MetricKind::kGpuTime && metric.name != kGpuFrameMetric;
    return is_part && metric.counter.empty() && !metric.policy.ignored && HasRatio(metric);
  }

  static bool IsSlight(const Metric& metric) {
    const double difference = std::abs(Median(metric.head) - Median(metric.base));
    if (metric.kind != MetricKind::kProcess && !metric.IsEvent())
      return metric.share < 1 && std::abs(metric.head_share - metric.share) < kLeastShareOfChange;
    return difference < (metric.IsTime() ? kStartUpNs : metric.unit == "bytes" ? kStartUpBytes : kStartUpEvents);
  }

  // Memory and page faults vary by a few percent, whatever else the machine does.
  static bool FollowsLoad(const Metric& metric) {
    return metric.IsTime() || (metric.IsEvent() && metric.name.find("faults") == std::string::npos);
  }

  // The neighbours' turns are all in these, so one run says nothing.
  [[nodiscard]] bool MeasuresNeighbours(const Metric& metric) const {
    if (metric.kind == MetricKind::kFrame) return metric.name != kMedianFrame || busy_;
    if (metric.kind != MetricKind::kProcess || metric.name != kProcessWall)
      return metric.kind == MetricKind::kSpanTotal;
    const Metric* cpu = table_.Find(MetricKind::kProcess, kProcessCpu);
    return cpu == nullptr || !cpu->OnBothSides() ||
           Median(cpu->head) + Median(cpu->base) > kMostlyWaiting * (Median(metric.head) + Median(metric.base));
  }

  // Returns how many peers there were to judge by.
  std::size_t AddPeerNoise(const Metric& metric, Noise& noise) const {
    const bool has_own = (IsOfSpan(metric.kind) && metric.counter.empty()) || metric.kind == MetricKind::kGpuTime;
    if (!has_own && !FollowsLoad(metric)) return 0;
    const PeerMovements& peers = peers_.at(Index(has_own ? metric.kind : MetricKind::kSpanTypical));
    const Metric* member = IsPeer(metric) ? &metric : nullptr;
    const bool few = peers.Others(member) < kEnoughPeers;
    noise.to_rule_out = peers.Noise(member, quantile_);
    noise.to_prove = kPeerFactor * noise.to_rule_out;
    if (metric.kind != MetricKind::kGpuTime && metric.kind != MetricKind::kSpanCalls) {
      // Spans that wait for memory can move alone, but on a busy machine, where wall totals scatter too.
      const Metric* total = metric.span != Metric::kNone ? table_.Of(metric.span, MetricKind::kSpanTotal) : nullptr;
      const bool exposed = metric.kind != MetricKind::kSpanTypical || metric.samples < kEnoughSamples;
      const double scatter = peers_.at(Index(MetricKind::kSpanTotal))
                                 .Noise(total != nullptr && IsPeer(*total) ? total : nullptr,
                                        exposed ? quantile_ : std::min(quantile_, kScatterQuantile));
      noise.to_prove = std::max(noise.to_prove, exposed ? kPeerFactor * scatter : scatter);
    }
    return few && !has_own ? 0 : peers.Others(member);
  }

  [[nodiscard]] Noise NoiseOf(const Metric& metric) const {
    Noise noise;
    const std::size_t peers = AddPeerNoise(metric, noise);
    const std::size_t runs = std::min(metric.base.size(), metric.head.size());
    const auto relative_error = [](const std::vector<Number>& values) {
      return MeanOf(Approximately(values)).error / Median(values);
    };
    const double error = std::hypot(relative_error(metric.base), relative_error(metric.head));
    double own = kRunErrorFactor * error;
    if (runs >= kEnoughRuns) {
      if (peers < kEnoughPeers && error > 0)
        own = error * StudentQuantile(kAlpha / tests_, metric.base.size() + metric.head.size() - 2);
    } else if (metric.samples >= kEnoughSamples) {
      if (peers < kEnoughPeers) own = std::max(own, kSpreadFactor * metric.spread);
      const bool erratic = metric.share < kSmallShare || metric.spread > kErraticSpread;
      if (erratic && peers >= kEnoughPeers && !still_) own = std::max(own, kErraticSpreadFactor * metric.spread);
    } else if (peers == 0 && FollowsLoad(metric)) {
      own = std::max(own, std::log1p(kChangeWithoutEvidence) - std::log1p(kLeastChange));
    }
    noise.to_prove = std::max(noise.to_prove, own);
    if (Approximately(metric.base) != Approximately(metric.head))
      noise.to_rule_out = std::max(noise.to_rule_out, 2 * error);
    // Calls that vary from frame to frame may be those of a loop that waits.
    noise.can_prove = runs >= kEnoughRuns || !(MeasuresNeighbours(metric) || metric.kind == MetricKind::kSpanCalls);
    return noise;
  }

  const MetricTable& table_;
  double tests_;
  std::array<PeerMovements, kMetricKindCount> peers_;
  double quantile_ = kPeerQuantile;
  bool busy_ = false;
  bool still_ = false;
};

}  // namespace

void JudgeUnpaired(const std::vector<Metric*>& metrics, const MetricTable& table) {
  const UnpairedRule rule(
      table, std::max<std::ptrdiff_t>(std::count_if(metrics.begin(), metrics.end(), std::mem_fn(&Metric::Gated)), 1));
  for (Metric* metric : metrics) rule.Judge(*metric);
}

}  // namespace ludus::trace
