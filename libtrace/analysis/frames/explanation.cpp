#include "libtrace/analysis/frames/explanation.hpp"

#include <algorithm>
#include <cmath>

namespace ludus::trace {
namespace {

constexpr std::size_t kCausesShown = 3;
constexpr std::size_t kFewestForQuartiles = 8;

double Quantile(std::vector<double>& values, double share) {
  const auto place = values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

// The few items with the highest scores, ties by name.
template <class Item>
std::vector<Item> Leaders(std::vector<std::pair<double, Item>> scored, std::size_t most) {
  std::sort(scored.begin(), scored.end(), [](const auto& first, const auto& second) {
    return first.first != second.first ? first.first > second.first : first.second.name < second.second.name;
  });
  std::vector<Item> leaders;
  for (std::size_t place = 0; place < std::min(scored.size(), most); ++place) leaders.push_back(scored[place].second);
  return leaders;
}

// The median over all frames, counting those where the group did not run as zero.
std::int64_t TypicalSelf(const Fold& fold, StringId origin, std::uint32_t group) {
  const Histogram& self_ns = fold.spans().InFrames(group, origin).self_ns;
  const std::uint64_t frames = fold.frames().CountOf(origin);
  const std::uint64_t missed = frames - self_ns.count();
  const std::uint64_t middle = (frames - 1) / 2;
  return middle < missed ? 0 : self_ns.AtRank(middle - missed);
}

std::vector<WorstFrame::Growth> Growths(const Fold& fold, const Frame& frame, std::optional<std::size_t> most) {
  std::vector<std::pair<double, WorstFrame::Growth>> scored;
  for (const Frame::Work& work : frame.work) {
    const std::int64_t typical = TypicalSelf(fold, frame.origin, work.group);
    if (!most && work.self_ns <= typical) continue;
    scored.push_back(
        {static_cast<double>(work.self_ns - typical), {fold.groups().Name(work.group), work.self_ns, typical}});
  }
  return Leaders(std::move(scored), most.value_or(kCausesShown));
}

// A gauge stands out when it lies outside Tukey's far fences (three interquartile ranges beyond the quartiles) and at
// least 5% from its median: the first rules out noise and steady drift, the second a twitch in a flat line.
std::vector<WorstFrame::Pressure> Pressures(const Fold& fold, const Frame& frame) {
  std::vector<std::pair<double, WorstFrame::Pressure>> scored;
  frame.gauges.ForEach([&](std::uint64_t series, Number amount) {
    std::vector<double> sample = fold.frames().SampleOf(frame.origin, series);
    if (sample.size() < kFewestForQuartiles) return;
    const double low = Quantile(sample, 0.25);
    const double typical = Quantile(sample, 0.5);
    const double high = Quantile(sample, 0.75);
    const double value = amount.Approximate();
    const double distance = std::abs(value - typical) / (std::abs(value) + std::abs(typical));
    const bool outside = value > high + 3 * (high - low) || value < low - 3 * (high - low);
    if (!outside || std::abs(value - typical) < 0.05 * std::abs(typical)) return;
    const CounterTotals& totals = fold.counters().totals()[series];
    scored.push_back(
        {distance, {totals.name, totals.unit, totals.behaviour == Behaviour::kCumulative, amount, typical}});
  });
  return Leaders(std::move(scored), kCausesShown);
}

}  // namespace

WorstFrame Explain(const Fold& fold, const Frame& frame, std::optional<std::size_t> most_spans) {
  return {frame.run,
          frame.index,
          fold.trace().runs[frame.run].Absolute(frame.begin),
          frame.duration.value_or(0),
          std::string(fold.trace().strings[frame.origin]),
          Growths(fold, frame, most_spans),
          Pressures(fold, frame)};
}

}  // namespace ludus::trace
