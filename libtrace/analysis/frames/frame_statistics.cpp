#include "libtrace/analysis/frames/frame_statistics.hpp"

#include <algorithm>
#include <cmath>

namespace ludus::trace {
namespace {

constexpr std::size_t kWorstFrames = 5;
constexpr std::size_t kCausesShown = 3;
constexpr std::size_t kGaugeSample = 1024;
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

}  // namespace

bool Slower(const Frame& first, const Frame& second) {
  return first.duration != second.duration ? first.duration > second.duration : first.sequence < second.sequence;
}

Spread SpreadOf(const Histogram& durations) {
  return {durations.min(), durations.Percentile(50), durations.Percentile(95), durations.Percentile(99),
          durations.max()};
}

void FrameStatistics::Add(const Frame& frame) {
  ++count_;
  History& own = histories_[Index(trace_.Key(frame.process).origin)];
  ++own.frames;
  frame.work.ForEach([&](std::uint64_t group, const Frame::Work& work) { own.self_ns[group].Add(work.self_ns); });
  frame.gauges.ForEach([&](std::uint64_t series, Number amount) {
    GrowTo(has_readings_, series) = 1;
    GaugeHistory& history = own.gauges[series];
    if (history.count++ % history.stride == 0) history.sample.push_back(amount.Approximate());
    if (history.sample.size() < kGaugeSample) return;
    for (std::size_t index = 0; index < kGaugeSample / 2; ++index) history.sample[index] = history.sample[2 * index];
    history.sample.resize(kGaugeSample / 2);
    history.stride *= 2;
  });

  if (!frame.duration) return;
  durations_.Add(*frame.duration);
  if (*frame.duration > budget_ns_) ++over_budget_;
  if (worst_.size() == kWorstFrames && !Slower(frame, worst_.back())) return;
  worst_.insert(std::upper_bound(worst_.begin(), worst_.end(), frame, Slower), frame);
  if (worst_.size() > kWorstFrames) worst_.pop_back();
}

// The median over all frames, counting those where the group did not run as zero.
std::int64_t FrameStatistics::TypicalSelf(const History& history, std::uint32_t group) {
  const Histogram& self_ns = *history.self_ns.Find(group);
  const std::uint64_t missed = history.frames - self_ns.count();
  const std::uint64_t middle = (history.frames - 1) / 2;
  return middle < missed ? 0 : self_ns.AtRank(middle - missed);
}

std::vector<WorstFrame::Growth> FrameStatistics::Growths(const Frame& frame, const Grouping& grouping,
                                                         std::optional<std::size_t> most) const {
  std::vector<std::pair<double, WorstFrame::Growth>> scored;
  frame.work.ForEach([&](std::uint64_t key, const Frame::Work& work) {
    const auto group = static_cast<std::uint32_t>(key);
    const std::int64_t typical = TypicalSelf(HistoryOf(frame), group);
    if (most || work.self_ns > typical) {
      scored.push_back({static_cast<double>(work.self_ns - typical), {grouping.Name(group), work.self_ns, typical}});
    }
  });
  return Leaders(std::move(scored), most.value_or(kCausesShown));
}

// A gauge stands out when it lies outside Tukey's far fences (three interquartile ranges beyond the quartiles) and at
// least 5% from its median: the first rules out noise and steady drift, the second a twitch in a flat line.
std::vector<WorstFrame::Pressure> FrameStatistics::Pressures(const Frame& frame, const CounterTable& counters) const {
  std::vector<std::pair<double, WorstFrame::Pressure>> scored;
  frame.gauges.ForEach([&](std::uint64_t series, Number amount) {
    std::vector<double> sample = HistoryOf(frame).gauges.Find(series)->sample;
    if (sample.size() < kFewestForQuartiles) return;
    const double low = Quantile(sample, 0.25);
    const double typical = Quantile(sample, 0.5);
    const double high = Quantile(sample, 0.75);
    const double value = amount.Approximate();
    const double distance = std::abs(value - typical) / (std::abs(value) + std::abs(typical));
    const bool outside = value > high + 3 * (high - low) || value < low - 3 * (high - low);
    if (!outside || std::abs(value - typical) < 0.05 * std::abs(typical)) return;
    const CounterTotals& totals = counters.totals()[series];
    scored.push_back(
        {distance, {totals.name, totals.unit, totals.behaviour == Behaviour::kCumulative, amount, typical}});
  });
  return Leaders(std::move(scored), kCausesShown);
}

WorstFrame FrameStatistics::Explain(const Frame& frame, const Grouping& grouping, const CounterTable& counters,
                                    std::optional<std::size_t> most_spans) const {
  return {frame.run,
          frame.index,
          trace_.runs[frame.run].Absolute(frame.begin),
          frame.duration.value_or(0),
          std::string(trace_.strings[trace_.Key(frame.process).origin]),
          Growths(frame, grouping, most_spans),
          Pressures(frame, counters)};
}

std::optional<FrameFigures> FrameStatistics::Figures(const Grouping& grouping, const CounterTable& counters) const {
  if (count_ == 0) return std::nullopt;
  FrameFigures figures;
  figures.count = count_;
  figures.budget_ns = budget_ns_;
  figures.over_budget = over_budget_;
  if (const std::uint64_t timed = durations_.count(); timed > 0) {
    const double slowest = durations_.MeanOfRanks(timed - (timed + 99) / 100, timed);
    const bool is_max = timed <= 100 || slowest >= static_cast<double>(durations_.max());
    figures.times = {durations_.Mean(), SpreadOf(durations_), is_max ? durations_.max() : std::llround(slowest)};
  }
  for (const Frame& frame : worst_) figures.worst.push_back(Explain(frame, grouping, counters, std::nullopt));
  return figures;
}

}  // namespace ludus::trace
