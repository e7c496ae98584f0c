#include "libtrace/gate/judge.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "libtrace/gate/statistics.hpp"

namespace ludus::trace {
namespace {

// So that a change of exactly the threshold is not over it, however the division rounds.
constexpr double kRounding = 1e-12;
// A metric that is known to repeat may still differ by this share of its threshold from run to run.
constexpr double kJitter = 0.5;
constexpr std::size_t kRunsToShowRepetition = 3;

double Sign(const Metric& metric) { return metric.policy.direction == Direction::kLessIsWorse ? -1 : 1; }

struct Range {
  explicit Range(const std::vector<Number>& values)
      : least(std::min_element(values.begin(), values.end())->Approximate()),
        most(std::max_element(values.begin(), values.end())->Approximate()),
        median(Median(values)) {}

  [[nodiscard]] bool Within(double share) const { return most - least <= share * std::abs(median); }

  double least, most, median;
};

bool Repeats(const Metric& metric, const Range& base, const Range& head) {
  if (metric.policy.repeats)
    return base.Within(kJitter * metric.policy.threshold) && head.Within(kJitter * metric.policy.threshold);
  // Times and memory come in steps, so a few equal values there are chance.
  return !metric.IsTime() && metric.kind != MetricKind::kProcess && !metric.IsEvent() &&
         std::min(metric.base.size(), metric.head.size()) >= kRunsToShowRepetition && base.Within(0) && head.Within(0);
}

// Zero has no logarithm, so only a clean break between the sides decides.
Judgement JudgeAroundZero(const Metric& metric, const Range& base, const Range& head) {
  Judgement judgement;
  if (base.median > 0) {
    judgement.change = head.median / base.median - 1;
  } else if (base.median == head.median) {
    judgement.change = 0;
  }
  const bool rose = head.least > base.most;
  const bool fell = head.most < base.least;
  const bool more_is_worse = Sign(metric) > 0;
  if (more_is_worse ? rose : fell) {
    const double allowed = metric.policy.threshold * std::abs(base.median);
    judgement.verdict = std::abs(head.median - base.median) > allowed ? Verdict::kRegressed : Verdict::kUnchanged;
  } else if (rose || fell) {
    judgement.verdict = Verdict::kImproved;
  } else if (more_is_worse ? head.most <= base.most : head.least >= base.least) {
    judgement.verdict = Verdict::kUnchanged;
  }
  // A time that rounds to zero on one side says more about the clock than about the program.
  if (metric.IsTime() && metric.head_share < kNegligibleShare && metric.share < kNegligibleShare) {
    judgement.verdict = Verdict::kUnchanged;
    judgement.negligible = true;
  }
  return judgement;
}

}  // namespace

std::string_view ToString(Verdict verdict) {
  constexpr std::array<std::string_view, 4> kNames{"unchanged", "improved", "inconclusive", "regressed"};
  return kNames.at(Index(verdict));
}

double Worsening(const Metric& metric, double base, double head) { return Sign(metric) * std::log(head / base); }

Judgement Estimate(const Metric& metric, double worsening, double half_width, double worst_case) {
  const double change = Sign(metric) * worsening;
  return {.change = std::expm1(change),
          .low = std::expm1(change - half_width),
          .high = std::expm1(change + half_width),
          .ruled_out = std::expm1(worst_case),
          .negligible = metric.share < 1 && std::expm1(worst_case) * metric.share < kNegligibleShare};
}

Verdict PassOrNot(const Metric& metric, const Judgement& judgement) {
  const bool ruled_out = judgement.ruled_out && *judgement.ruled_out < metric.policy.tolerance;
  return ruled_out || judgement.negligible ? Verdict::kUnchanged : Verdict::kInconclusive;
}

bool JudgeOutright(Metric& metric) {
  const Range base(metric.base);
  const Range head(metric.head);
  if (base.median <= 0 || head.median <= 0) {
    metric.judgement = JudgeAroundZero(metric, base, head);
    metric.judgement.exact = Repeats(metric, base, head);
    return true;
  }
  if (!Repeats(metric, base, head)) return false;
  const double worsening = Worsening(metric, base.median, head.median);
  const double limit = std::log1p(metric.policy.threshold) + kRounding;
  Judgement& judgement = metric.judgement = Estimate(metric, worsening, 0, worsening);
  judgement.exact = true;
  judgement.detectable = metric.policy.threshold;
  judgement.verdict = worsening > limit    ? Verdict::kRegressed
                      : worsening < -limit ? Verdict::kImproved
                                           : Verdict::kUnchanged;
  return true;
}

}  // namespace ludus::trace
