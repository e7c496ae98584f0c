#include "libtrace/history/detector.hpp"

#include <algorithm>
#include <numeric>

#include "libtrace/gate/judge.hpp"
#include "libtrace/gate/statistics.hpp"
#include "libtrace/history/correction.hpp"
#include "libtrace/history/segmentation.hpp"

namespace ludus::trace {
namespace {

// A value that is this many standard deviations from the running median is an outlier.
constexpr double kOutlying = 3;
// A series with no noise is divided as if it had this share of its threshold.
constexpr double kLeastNoiseOfThreshold = 0.1;
// A step may lie at any place whose squared errors are no more than this many variances above the least.
constexpr double kAsLikely = 6;
constexpr double kMostCorrelation = 0.7;
// So that a change of exactly a limit is not over it, however the arithmetic rounds.
constexpr double kJustOver = 1 + 1e-9;

constexpr Limits kUsualLimits{};

class Detector {
 public:
  Detector(const Curve& curve, Correction& correction, double false_alarms)
      : curve_(curve),
        metric_(curve.series->metric),
        correction_(correction),
        false_alarms_(false_alarms),
        shortest_(ShortestLevelOf(*curve.series)) {}

  Detection Run() {
    TakeOutMachine();
    SetOutliersAside();
    FitSegments();
    Detection detection{course_, {}};
    if (logs_.size() < 2 * shortest_) return detection;
    const auto add = [&](std::optional<Change> change) {
      if (change) detection.changes.push_back(std::move(*change));
      return change.has_value();
    };
    std::size_t first = 0;  // The segment after the last step.
    for (std::size_t next = 1; next < segments_.size(); ++next) {
      if (add(StepBetween(segments_[next - 1], segments_[next]))) add(CreepIn(std::exchange(first, next), next));
    }
    add(CreepIn(first, segments_.size()));
    add(Recent());
    return detection;
  }

 private:
  void TakeOutMachine() {
    Correction::Corrected corrected = correction_.Correct();
    course_ = std::make_shared<Course>(std::move(corrected.course));
    for (const Course::Dot& dot : course_->dots) all_logs_.push_back(curve_.LogOf(dot.adjusted));
    all_weights_ = std::move(corrected.weights);
    all_weights_.resize(all_logs_.size(), 1);
  }

  void SetOutliersAside() {
    constexpr double kFinest = 1e-6;
    // A function's time is known only to a sample, however many points happen to agree.
    const double usual = std::max(curve_.ValueOf(MiddleOf(all_logs_)), metric_.sample_weight);
    if (metric_.sample_weight > 0) least_noise_ = metric_.sample_weight / usual;
    noise_ =
        std::max({NoiseOf(all_logs_, all_weights_), least_noise_,
                  kLeastNoiseOfThreshold * std::min(metric_.policy.limits.threshold, kUsualLimits.threshold), kFinest});
    const std::vector<bool> outliers = Outliers(all_logs_, kOutlying * noise_, shortest_, all_weights_);
    for (std::size_t place = 0; place < all_logs_.size(); ++place) {
      if (outliers[place]) continue;
      dots_.push_back(place);
      logs_.push_back(all_logs_[place]);
      weights_.push_back(all_weights_[place]);
      points_.push_back(course_->dots[place].point);
    }
  }

  void FitSegments() {
    segments_ = Segments(logs_, noise_, shortest_, weights_);
    MeasureDeviation();
    while (JoinUnproven()) MeasureDeviation();
    for (const Segment& segment : segments_) {
      for (std::size_t place = segment.begin; place < segment.end; ++place)
        course_->dots[dots_[place]].fitted = curve_.ValueOf(segment.At(static_cast<double>(place)));
    }
  }

  // Scaled so that all values' errors have the same variance.
  [[nodiscard]] double ErrorAt(std::size_t place, const Segment& segment) const {
    return (logs_[place] - segment.At(static_cast<double>(place))) * std::sqrt(weights_[place]);
  }

  void MeasureDeviation() {
    std::size_t parameters = 0;
    double squares = 0;
    double products = 0;  // Of neighbouring errors.
    for (const Segment& segment : segments_) {
      parameters += segment.slopes ? 2 : 1;
      squares += segment.squares;
      for (std::size_t place = segment.begin + 1; place < segment.end; ++place)
        products += ErrorAt(place - 1, segment) * ErrorAt(place, segment);
    }
    freedom_ = std::max(logs_.size(), parameters + 1) - parameters;
    // The step could have been anywhere, and in either direction.
    to_proof_ =
        StudentQuantile(false_alarms_ / 2 / static_cast<double>(std::max<std::size_t>(logs_.size(), 1)), freedom_);
    // The fit has chosen its segments and its outliers so as to leave little, so it alone would understate the noise.
    deviation_ =
        std::max({std::sqrt(squares / static_cast<double>(freedom_)), NoiseOf(all_logs_, all_weights_), least_noise_});
    // A machine has spells, and errors that are like their neighbours average out more slowly.
    const double correlation = squares > 0 ? std::clamp(products / squares, 0.0, kMostCorrelation) : 0;
    if (FollowsMachine(*curve_.series)) deviation_ *= std::sqrt((1 + correlation) / (1 - correlation));
  }

  // Levels that noise cannot tell apart are one, and what they differ by is noise for the other steps too.
  bool JoinUnproven() {
    const SegmentFitter fitter(logs_, weights_);
    const auto strength = [&](std::size_t next) {
      const Segment& before = segments_[next - 1];
      const Segment& after = segments_[next];
      if (before.slopes || after.slopes) return HUGE_VAL;
      return std::abs(after.mean - before.mean) / std::sqrt(before.VarianceAt(0) + after.VarianceAt(0));
    };
    const std::size_t count = segments_.size();
    while (segments_.size() > 1) {
      std::size_t weakest = 1;
      for (std::size_t next = 2; next < segments_.size(); ++next)
        weakest = strength(next) < strength(weakest) ? next : weakest;
      if (strength(weakest) >= to_proof_ * deviation_) break;
      segments_[weakest - 1] = fitter.Fit(segments_[weakest - 1].begin, segments_[weakest].end, false);
      segments_.erase(segments_.begin() + static_cast<std::ptrdiff_t>(weakest));
    }
    return segments_.size() < count;
  }

  [[nodiscard]] bool IsMaterial(double before, double after, double limit, double least) const {
    return std::abs(after - before) > std::max(limit * std::abs(before), least) * kJustOver;
  }

  // As in the gate, unpaired timings prove nothing under their threshold.
  [[nodiscard]] double FloorOf(const Limits& limits) const {
    return FollowsMachine(*curve_.series) ? limits.threshold : limits.floor;
  }

  // The gate's rule: the estimate is material and over the threshold, and noise cannot explain it down to the floor.
  std::optional<Change> Decide(Change change, const Contrast& contrast) {
    const Limits& limits = metric_.policy.limits;
    const Limits& strictest =
        metric_.role == MetricRole::kPart && limits.threshold > Limits{}.threshold ? kUsualLimits : limits;
    const double material = ObservationAt(*curve_.series, change.previous).material;
    const double error = deviation_ * std::sqrt(contrast.variance);
    const auto [size, machine, unlike, ambiguity] =
        correction_.BearingOn(contrast, error, {dots_, points_, logs_, segments_, noise_, shortest_});
    if (machine) change.machine = std::expm1(*machine);
    const auto moved_by = [&](double log) { return curve_.ValueOf(contrast.level + log); };
    change.first = points_[contrast.before.begin];
    change.last = points_[contrast.after.end - 1];
    change.before = moved_by(0);
    change.after = moved_by(size);
    if (!IsMaterial(change.before, change.after, strictest.threshold, material)) return std::nullopt;
    const double proven = std::abs(size) - std::hypot(to_proof_ * error, unlike);
    const double least = moved_by(std::copysign(proven, size));
    if (proven <= 0 || !IsMaterial(change.before, least, FloorOf(strictest), 0)) return std::nullopt;
    change.excused = !metric_.Gated() || !IsMaterial(change.before, change.after, limits.threshold, 0) ||
                     !IsMaterial(change.before, least, FloorOf(limits), 0);

    const double interval = std::hypot(StudentQuantile(kAlpha / 2, freedom_) * error, unlike / 2) + ambiguity;
    change.worse = (size > 0) != (metric_.policy.direction == Direction::kLessIsWorse);
    const double low = moved_by(size - interval) - change.after;
    const double high = moved_by(size + interval) - change.after;
    KeepExact(contrast.before, change.before);
    KeepExact(contrast.after, change.after);
    if (change.before != 0) {
      change.change = change.Added() / std::abs(change.before);
      change.low = (change.Added() + low) / std::abs(change.before);
      change.high = (change.Added() + high) / std::abs(change.before);
    }
    const bool of_total = metric_.role == MetricRole::kPart && material > 0 && !limits.min_effect.ns;
    change.impact = of_total ? std::abs(change.Added()) / material * limits.min_effect.share
                             : std::abs(change.change.value_or(1)) * metric_.share;
    return change;
  }

  // A count that repeats must not come back from the logarithm with a fraction.
  void KeepExact(const Segment& segment, double& value) const {
    const double measured = course_->dots[dots_[segment.begin]].measured;
    if (std::abs(value - measured) <= 1e-9 * (std::abs(measured) + curve_.knee)) value = measured;
  }

  // How many of the values of `own` that are next to the step could as well belong to `other`.
  [[nodiscard]] std::size_t Borderline(const Segment& own, const Segment& other) const {
    std::size_t count = 0;
    double cost = 0;
    for (std::size_t taken = 1; taken < own.size(); ++taken) {
      const std::size_t place = own.begin < other.begin ? own.end - taken : own.begin + taken - 1;
      cost += std::pow(ErrorAt(place, other), 2) - std::pow(ErrorAt(place, own), 2);
      if (cost < kAsLikely * deviation_ * deviation_) count = taken;
    }
    return count;
  }

  // Scattered bad nights can outnumber the normal ones between them, which then pass for the outliers.
  [[nodiscard]] bool KeepsReturning(double old_level, const Segment& after) const {
    const std::size_t end = after.end < dots_.size() ? dots_[after.end] : all_logs_.size();
    const auto values = std::span(all_logs_).first(end).subspan(dots_[after.begin]);
    const auto returns = std::ranges::count_if(
        values, [&](double log) { return std::abs(log - old_level) < std::abs(after.mean - old_level) / 4; });
    return 3 * static_cast<std::size_t>(returns) >= values.size();
  }

  std::optional<Change> StepBetween(const Segment& before, const Segment& after) {
    const double edge = static_cast<double>(after.begin) - 0.5;
    if (KeepsReturning(before.At(edge), after)) return std::nullopt;
    const Change step{.kind = Change::Kind::kStep,
                      .course = course_,
                      .from = points_[before.end - 1 - Borderline(before, after)],
                      .to = points_[after.begin + Borderline(after, before)],
                      .index = points_[after.begin],
                      .previous = points_[before.end - 1]};
    return Decide(step, {before, after, before.At(edge), after.At(edge) - before.At(edge),
                         before.VarianceAt(edge) + after.VarianceAt(edge)});
  }

  // Over the segments from `begin` up to `end`, which may slope, or rise by steps that are each too small to count.
  std::optional<Change> CreepIn(std::size_t begin, std::size_t end) {
    const Segment& first = segments_[begin];
    const Segment& last = segments_[end - 1];
    if (&first == &last && !first.slopes) return std::nullopt;
    const std::size_t from = first.slopes ? first.begin : first.end - 1;
    const std::size_t to = last.slopes ? last.end - 1 : last.begin;
    const auto [start, finish] = std::pair<double, double>(from, to);
    const double size = last.At(finish) - first.At(start);
    for (std::size_t next = begin + 1; next < end; ++next) {
      const double edge = static_cast<double>(segments_[next].begin) - 0.5;
      // Mostly one jump, which was not proven as a step.
      if ((segments_[next].At(edge) - segments_[next - 1].At(edge)) / size >= 0.5) return std::nullopt;
    }
    // Nor is a slope that was forced through one.
    for (std::size_t place = from; place < to; ++place) {
      const double jump = logs_[place + 1] - logs_[place];
      if (jump / size >= 0.5 && std::abs(jump) > 2 * kOutlying * noise_) return std::nullopt;
    }
    const double variance = &first == &last ? first.SlopeVariance() * (finish - start) * (finish - start)
                                            : first.VarianceAt(start) + last.VarianceAt(finish);
    Contrast contrast{first, last, first.At(start), size, variance};
    if (first.slopes) contrast.before.end = first.begin + kShortestLevel;
    if (last.slopes) contrast.after.begin = last.end - kShortestLevel;
    return Decide({Change::Kind::kCreep, course_, points_[from], points_[to], points_[from + 1], points_[from]},
                  contrast);
  }

  // The outliers at the very end may be the start of a step.
  std::optional<Change> Recent() {
    const std::size_t count = all_logs_.size() - 1 - dots_.back();
    if (count == 0) return std::nullopt;
    const Segment& last = segments_.back();
    const double level = last.At(static_cast<double>(last.end - 1));
    const auto [least, most] =
        std::minmax_element(all_logs_.end() - static_cast<std::ptrdiff_t>(count), all_logs_.end());
    const Segment recent{last.end, last.end + count};
    for (std::size_t place = dots_.back() + 1; place < all_logs_.size(); ++place) {
      dots_.push_back(place);
      points_.push_back(course_->dots[place].point);
    }
    const std::uint32_t previous = points_[last.end - 1];
    return Decide({Change::Kind::kRecent, course_, previous, points_[last.end], points_[last.end], previous},
                  {last, recent, level, std::clamp(level, *least, *most) - level,
                   1 / all_weights_.back() + last.VarianceAt(static_cast<double>(last.end))});
  }

  const Curve& curve_;
  const Metric& metric_;
  Correction& correction_;
  double false_alarms_;
  std::size_t shortest_;
  std::shared_ptr<Course> course_;
  std::vector<double> all_logs_;  // Of the course's adjusted values.
  std::vector<double> all_weights_;

  // Of the values that count, which are those that are no outliers.
  std::vector<std::size_t> dots_;
  std::vector<std::uint32_t> points_;
  std::vector<double> logs_;
  std::vector<double> weights_;
  std::vector<Segment> segments_;

  double least_noise_ = 0;
  double noise_ = 0;      // For finding outliers and segments.
  double deviation_ = 0;  // For judging them. Zero if the series repeats exactly.
  std::size_t freedom_ = 1;
  double to_proof_ = 0;  // The most standard errors that noise explains.
};

}  // namespace

Detection Detect(const Curve& curve, const Peers* peers, bool has_spells, double false_alarms) {
  return Detector(curve, *CorrectionFor(curve, peers, has_spells), false_alarms).Run();
}

}  // namespace ludus::trace
