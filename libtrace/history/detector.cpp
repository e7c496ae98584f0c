#include "libtrace/history/detector.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "libtrace/gate/judge.hpp"
#include "libtrace/gate/statistics.hpp"
#include "libtrace/history/segmentation.hpp"

namespace ludus::trace {
namespace {

// A value that is this many standard deviations from the running median is an outlier.
constexpr double kOutlying = 3;
// A series with no noise is divided as if it had this share of its threshold.
constexpr double kLeastNoiseOfThreshold = 0.1;
// Peers are divided out unless the series has under this share of the noise without them.
constexpr double kQuieterAlone = 0.75;
// This takes the place of kUnlikeShare where the peers are too few to show how unlike they are.
constexpr double kUnlikeShareOfFew = 0.5;
constexpr std::size_t kFewPeers = 3;
// A timing may be off the machine's movement by this many times as much as a typical peer is.
constexpr double kUnlikePeers = 2;
// A step may lie at any place whose squared errors are no more than this many variances above the least.
constexpr double kAsLikely = 6;
constexpr double kMostCorrelation = 0.7;
// So that a change of exactly a limit is not over it, however the arithmetic rounds.
constexpr double kJustOver = 1 + 1e-9;

constexpr Limits kUsualLimits{};

// A difference between two stretches of the values that count.
struct Contrast {
  Segment before, after;
  double level;     // The fitted logarithm that it starts from.
  double size;      // A difference of logarithms.
  double variance;  // Of that, in variances of one value.
};

class Detector {
 public:
  // At most one of `peers` and `spells` is given.
  Detector(const Curve& curve, const Peers* peers, const Spells* spells, double false_alarms)
      : curve_(curve),
        metric_(curve.series->metric),
        peers_(peers),
        spells_(spells),
        false_alarms_(false_alarms),
        shortest_(ShortestLevelOf(*curve.series)),
        course_(std::make_shared<Course>(Course{curve.series})) {}

  Detection Run() {
    if (spells_ != nullptr) {
      TakeOutSpells();
    } else {
      DivideByPeers();
    }
    SetOutliersAside();
    Fit();
    FitPace();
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
  void TakeOutSpells() {
    course_->has_peers = true;
    for (std::size_t place = 0; place < curve_.points.size(); ++place) {
      const double adjusted = curve_.values[place] / std::exp(spells_->At(place));
      course_->dots.push_back({curve_.points[place], curve_.values[place], adjusted, {}});
      all_logs_.push_back(curve_.LogOf(adjusted));
    }
    all_weights_ = spells_->weights();
  }

  void DivideByPeers() {
    std::vector<Course::Dot> dots;
    std::vector<double> alone;
    for (std::size_t place = 0; peers_ != nullptr && place < curve_.points.size(); ++place) {
      const std::optional<double> pace = peers_->PaceAt(curve_.points[place], curve_.series);
      if (!pace) continue;
      dots.push_back({curve_.points[place], curve_.values[place], curve_.values[place] / std::exp(*pace), {}});
      all_logs_.push_back(curve_.LogOf(dots.back().adjusted));
      alone.push_back(curve_.logs[place]);
    }
    // A few points without peers can be done without.
    if (4 * dots.size() < 3 * curve_.points.size()) peers_ = nullptr;
    course_->has_peers = peers_ != nullptr && NoiseOf(alone) >= kQuieterAlone * NoiseOf(all_logs_);
    if (course_->has_peers) {
      course_->dots = std::move(dots);
      return;
    }
    if (peers_ != nullptr) noise_of_peers_ = NoiseOf(all_logs_);
    all_logs_ = curve_.logs;
    for (std::size_t place = 0; place < curve_.points.size(); ++place)
      course_->dots.push_back({curve_.points[place], curve_.values[place], curve_.values[place], {}});
  }

  void SetOutliersAside() {
    constexpr double kFinest = 1e-6;
    all_weights_.resize(all_logs_.size(), 1);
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

  void Fit() {
    segments_ = Segments(logs_, noise_, shortest_, weights_);
    MeasureDeviation();
    while (JoinUnproven()) MeasureDeviation();
    for (const Segment& segment : segments_) {
      for (std::size_t place = segment.begin; place < segment.end; ++place)
        course_->dots[dots_[place]].fitted = curve_.ValueOf(segment.At(static_cast<double>(place)));
    }
  }

  void FitPace() {
    if (peers_ == nullptr) return;
    std::vector<double> paces;
    paces.reserve(points_.size());
    for (const std::uint32_t point : points_) paces.push_back(peers_->PaceAt(point, curve_.series).value_or(0));
    levels_of_pace_ = Segments(RunningMedian(paces, shortest_), std::max(NoiseOf(paces), noise_), shortest_);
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

  [[nodiscard]] std::span<const std::uint32_t> PointsOf(const Segment& segment) const {
    return std::span(points_).subspan(segment.begin, segment.size());
  }

  // Whether the series has been seen to go up and down with its peers, apart from its own changes. One that has not may
  // be a sleep, which stays as it is when everything else slows down.
  [[nodiscard]] bool SeenToFollow() const {
    if (!course_->has_peers) return false;
    double paces = 0;
    double products = 0;
    for (const Segment& segment : segments_) {
      for (std::size_t place = segment.begin + 1; place < segment.end; ++place) {
        const double pace = peers_->PaceAt(points_[place], curve_.series).value_or(0) -
                            peers_->PaceAt(points_[place - 1], curve_.series).value_or(0);
        paces += pace * pace;
        products += pace * (logs_[place] - logs_[place - 1] + pace);
      }
    }
    return paces > 0 && products / paces - 3 * noise_ / std::sqrt(paces) > 0.5;
  }

  // The points by which to tell what the machine did at a step: those up to the pace's own nearest changes. What it
  // did at another time does not bear on this one.
  [[nodiscard]] std::array<std::span<const std::uint32_t>, 2> PointsRound(const Contrast& contrast) const {
    Segment before = contrast.before;
    Segment after = contrast.after;
    for (const Segment& level : levels_of_pace_) {
      if (level.begin + shortest_ <= before.end) before.begin = std::max(before.begin, level.begin);
      if (level.begin >= after.begin + shortest_) after.end = std::min(after.end, level.begin);
    }
    return {PointsOf(before), PointsOf(after)};
  }

  // Takes the machine's movement out of `size`, and returns how much of the rest the machine could still explain.
  double AllowForMachine(const Contrast& contrast, double error, double& size, Change& change) {
    if (peers_ == nullptr) return 0;
    const auto near = PointsRound(contrast);
    Peers::Movement movement;
    if (course_->has_peers) {
      movement = peers_->Between(near[0], near[1], curve_.series, size, error);
      size += movement.pace;
    } else {
      const double variance = 1 / static_cast<double>(near[0].size()) + 1 / static_cast<double>(near[1].size());
      const double peers_error = noise_of_peers_ * std::sqrt(std::max(contrast.variance, variance));
      const auto between = [&](double own) {
        return peers_->Between(near[0], near[1], curve_.series, own, peers_error);
      };
      movement = between(size - between(0).pace);
      // Peers that are so much noisier count only where they clearly moved.
      if (std::abs(movement.machine) < 2 * peers_error) movement = {.count = movement.count};
    }
    size -= movement.machine;
    change.machine = std::expm1(movement.machine);
    if (!follows_) follows_ = SeenToFollow();
    const bool stayed_behind = size * movement.machine < 0 && !*follows_;
    const double share = stayed_behind ? 1 : movement.count < kFewPeers ? kUnlikeShareOfFew : kUnlikeShare;
    return std::max(share * std::abs(movement.machine), kUnlikePeers * movement.spread);
  }

  [[nodiscard]] Spells::Bearing BearingOfSpells(const Contrast& contrast, Change& change) const {
    if (spells_ == nullptr) return {};
    const auto dots_of = [&](const Segment& segment) {
      return std::span(dots_).subspan(segment.begin, segment.size());
    };
    const Spells::Bearing bearing = spells_->Between(dots_of(contrast.before), dots_of(contrast.after), contrast.size);
    change.machine = std::expm1(bearing.pace);
    return bearing;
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
    double size = contrast.size;
    const Spells::Bearing bearing = BearingOfSpells(contrast, change);
    const double unlike = AllowForMachine(contrast, error, size, change) + bearing.allowance;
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

    const double interval = std::hypot(StudentQuantile(kAlpha / 2, freedom_) * error, unlike / 2) + bearing.ambiguity;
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
  const Peers* peers_;
  const Spells* spells_;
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
  std::vector<Segment> levels_of_pace_;

  double least_noise_ = 0;
  double noise_ = 0;           // For finding outliers and segments.
  double deviation_ = 0;       // For judging them. Zero if the series repeats exactly.
  double noise_of_peers_ = 0;  // Only if they were too noisy to be divided out.
  std::size_t freedom_ = 1;
  double to_proof_ = 0;  // The most standard errors that noise explains.
  std::optional<bool> follows_;
};

}  // namespace

Detection Detect(const Curve& curve, const Peers* peers, double false_alarms) {
  return Detector(curve, peers, nullptr, false_alarms).Run();
}

Detection Detect(const Curve& curve, const Spells& spells, double false_alarms) {
  return Detector(curve, nullptr, &spells, false_alarms).Run();
}

}  // namespace ludus::trace
