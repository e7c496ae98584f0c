#include "libtrace/history/peers.hpp"

#include <algorithm>

#include "libtrace/gate/statistics.hpp"
#include "libtrace/history/segmentation.hpp"

namespace ludus::trace {
namespace {

// A function with fewer samples in a run doubles or halves by chance.
constexpr double kFewestSamples = 10;
// A peer whose noise is this many times the usual only blurs the pace.
constexpr double kUnsteady = 3;
// Peers whose movements are within this many standard errors moved alike.
constexpr double kAlike = 2.5;
constexpr int kCentringRounds = 3;

// Of two middle values, the one nearer to `target`.
double MiddleNearest(std::vector<double> values, double target) {
  std::ranges::sort(values);
  return std::clamp(target, values[(values.size() - 1) / 2], values[values.size() / 2]);
}

}  // namespace

bool CanBePeer(const Series& series) {
  const Metric& metric = series.metric;
  if (metric.role != MetricRole::kPart && !IsOfBenchmark(metric.kind)) return false;
  if (!FollowsMachine(series) || metric.policy.limits.ignored) return false;
  const auto large = std::ranges::count_if(series.observations, [&](const Observation& observation) {
    const double least = IsOfBenchmark(metric.kind) ? 0 : observation.material;
    return observation.value > std::max(least, kFewestSamples * metric.sample_weight);
  });
  return 2 * static_cast<std::size_t>(large) > series.observations.size();
}

Peers::Peers(const std::vector<Curve>& members, std::size_t point_count) : sorted_(point_count) {
  for (const Curve& curve : members) {
    Member& member = members_.emplace_back(Member{curve.series, std::vector<double>(point_count, NAN)});
    for (std::size_t place = 0; place < curve.points.size(); ++place)
      member.offsets[curve.points[place]] = curve.logs[place];
  }
  Centre();
  DropUnsteady();
  Centre();
}

// Tukey's median polish: a member that only some points have must take its usual level at the pace of those points.
void Peers::Centre() {
  std::vector<double> paces(sorted_.size());
  for (int round = 0; round < kCentringRounds; ++round) {
    for (std::vector<double>& offsets : sorted_) offsets.clear();
    for (Member& member : members_) {
      std::vector<double> rests;
      for (std::size_t point = 0; point < paces.size(); ++point) {
        if (!std::isnan(member.offsets[point])) rests.push_back(member.offsets[point] - paces[point]);
      }
      const double level = MiddleOf(std::move(rests));
      for (std::size_t point = 0; point < paces.size(); ++point) {
        if (!std::isnan(member.offsets[point])) sorted_[point].push_back(member.offsets[point] -= level);
      }
    }
    for (std::uint32_t point = 0; point < paces.size(); ++point) {
      std::ranges::sort(sorted_[point]);
      paces[point] = PaceAt(point, nullptr).value_or(0);
    }
  }
}

void Peers::DropUnsteady() {
  constexpr double kSteadyEnough = 0.01;
  std::vector<double> noises;
  for (const Member& member : members_) {
    std::vector<double> rests;
    for (std::uint32_t point = 0; point < sorted_.size(); ++point) {
      const std::optional<double> pace = PaceAt(point, member.series);
      if (pace && !std::isnan(member.offsets[point])) rests.push_back(member.offsets[point] - *pace);
    }
    noises.push_back(NoiseOf(rests));
  }
  const double most = std::max(kUnsteady * MiddleOf(noises), kSteadyEnough);
  std::vector<Member> steady;
  for (std::size_t index = 0; index < members_.size(); ++index) {
    if (noises[index] <= most) steady.push_back(std::move(members_[index]));
  }
  members_ = std::move(steady);
}

std::optional<double> Peers::PaceAt(std::uint32_t point, const Series* except) const {
  const std::vector<double>& offsets = sorted_[point];
  const auto member = std::ranges::find(members_, except, &Member::series);
  const bool leaves_out = member != members_.end() && !std::isnan(member->offsets[point]);
  const std::size_t count = offsets.size() - (leaves_out ? 1 : 0);
  if (count == 0) return std::nullopt;
  const auto at = [&](std::size_t rank) {
    return offsets[leaves_out && offsets[rank] >= member->offsets[point] ? rank + 1 : rank];
  };
  return (at((count - 1) / 2) + at(count / 2)) / 2;
}

Peers::Movement Peers::Between(std::span<const std::uint32_t> before, std::span<const std::uint32_t> after,
                               const Series* series, double own, double error) const {
  const auto paces_at = [&](std::span<const std::uint32_t> points) {
    std::vector<double> paces;
    for (const std::uint32_t point : points) paces.push_back(PaceAt(point, series).value_or(0));
    return paces;
  };
  const std::vector<double> paces_before = paces_at(before);
  const std::vector<double> paces_after = paces_at(after);
  Movement movement{MeanOf(paces_after).value - MeanOf(paces_before).value};
  movement.machine = movement.pace;

  std::vector<double> moves;  // Beyond the pace.
  for (const Member& member : members_) {
    const auto level = [&](std::span<const std::uint32_t> points, const std::vector<double>& paces) {
      std::vector<double> rests;
      for (std::size_t place = 0; place < points.size(); ++place) {
        if (!std::isnan(member.offsets[points[place]])) rests.push_back(member.offsets[points[place]] - paces[place]);
      }
      return rests.empty() ? NAN : MiddleOf(std::move(rests));
    };
    const double move = level(after, paces_after) - level(before, paces_before);
    if (member.series != series && !std::isnan(move)) moves.push_back(move);
  }
  movement.count = moves.size();
  if (moves.empty()) return movement;

  // The machine moved as the middle member did. That it did not move at all gets a vote too, and breaks a tie: so two
  // timings of three that slow down together are not taken for the machine.
  std::vector<double> members = moves;
  if (std::ranges::count(members_, series, &Member::series) > 0) members.push_back(own);
  std::vector<double> votes = members;
  votes.push_back(-movement.pace);
  const double middle = MiddleNearest(votes, -movement.pace);
  const double chosen = std::ranges::min(members, {}, [&](double move) { return std::abs(move - middle); });
  std::vector<double> alike = moves;
  std::erase_if(alike, [&](double move) { return std::abs(move - chosen) > kAlike * error; });
  const double beyond = alike.empty() ? chosen : MeanOf(alike).value;
  movement.machine += beyond;
  for (double& move : moves) move = std::abs(move - beyond);
  movement.spread = MiddleNearest(moves, 0);
  return movement;
}

}  // namespace ludus::trace
