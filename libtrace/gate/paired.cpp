#include <algorithm>
#include <cmath>

#include "libtrace/gate/judge.hpp"
#include "libtrace/gate/statistics.hpp"

namespace ludus::trace {
namespace {

// How many standard errors a true change must lie beyond a limit for four estimates in five to lie beyond it too.
constexpr double kPowerMargin = 0.84;

// Where some run's value is zero, differences over the base's mean stand in for logarithms.
std::vector<double> Differences(const Metric& metric) {
  const std::vector<double> base = Approximately(metric.base);
  std::vector<double> head = Approximately(metric.head);
  const bool positive =
      *std::min_element(base.begin(), base.end()) > 0 && *std::min_element(head.begin(), head.end()) > 0;
  const double scale = std::max({MeanOf(base).value, MeanOf(head).value, Median(metric.base)});
  const double sign = metric.policy.direction == Direction::kLessIsWorse ? -1 : 1;
  for (std::size_t pair = 0; pair < head.size(); ++pair)
    head[pair] = positive ? Worsening(metric, base[pair], head[pair]) : sign * (head[pair] - base[pair]) / scale;
  return head;
}

}  // namespace

void JudgePaired(const std::vector<Metric*>& metrics, std::uint32_t looks) {
  if (metrics.empty()) return;
  const std::size_t pairs = metrics.front()->base.size();
  const auto tests = static_cast<double>(
      std::max<std::ptrdiff_t>(std::count_if(metrics.begin(), metrics.end(), std::mem_fn(&Metric::Gated)), 1));
  // Any one metric can raise an alarm, so they share the chance of a false one. A pass needs all of them at once.
  const double to_prove = StudentQuantile(kAlpha / tests / looks, pairs - 1);
  const double to_rule_out = StudentQuantile(kAlpha / looks, pairs - 1);

  for (Metric* metric : metrics) {
    const auto [mean, error] = MeanOf(Differences(*metric));
    const double threshold = std::log1p(metric->policy.threshold);
    const double floor = std::log1p(metric->policy.floor);
    const double tolerance = std::log1p(metric->policy.tolerance);
    Judgement& judgement = metric->judgement = Estimate(*metric, mean, to_prove * error, mean + to_rule_out * error);
    judgement.detectable = std::expm1(std::max(threshold, floor + to_prove * error) + kPowerMargin * error);
    if (std::abs(mean) > threshold && std::abs(mean) - to_prove * error > floor) {
      judgement.verdict = mean > 0 ? Verdict::kRegressed : Verdict::kImproved;
      continue;
    }
    judgement.verdict = PassOrNot(*metric, judgement);
    judgement.suspicious = mean > tolerance && mean - to_rule_out * error > threshold;
    // How much narrower the interval must get for either answer, if the estimate holds.
    const double passing =
        metric->share < 1 ? std::max(tolerance, std::log1p(kNegligibleShare / metric->share)) : tolerance;
    const double room = std::max((passing - mean) / to_rule_out, mean > threshold ? (mean - floor) / to_prove : 0);
    if (judgement.verdict == Verdict::kInconclusive && room > 0)
      judgement.pairs_to_settle = std::ceil(static_cast<double>(pairs) * (error / room) * (error / room));
  }
}

}  // namespace ludus::trace
