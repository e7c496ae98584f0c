#include "libtrace/analysis/frames/explanation.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "libtrace/model/tasks.hpp"

namespace ludus::trace {
namespace {

constexpr std::size_t kCausesShown = 3;
// Growth by less than this part of a frame's extra time is no cause of it.
constexpr std::int64_t kTrivialParts = 20;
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

// The time for which the frame's own thread ran fibers, as far as it had a span open.
std::int64_t TimeInFibers(const Fold& fold, const Frame& frame) {
  Int128 sum = 0;
  for (std::size_t row = 0; row < frame.work.size(); ++row)
    sum += fold.RepeatsOthers(frame.work[row].group) ? frame.placements[row].own_thread_ns : 0;
  return static_cast<std::int64_t>(sum);
}

bool IsFiber(const Trace& trace, TrackId track) {
  return JsonView(trace.strings[trace.Key(track).label]).Integer().value_or(0) >= kFirstMadeUpThread;
}

// A group is listed once: for the frame's own thread if it grew there by more than `least_ns`, or ran only there.
void AddGrowths(const Fold& fold, const Frame& frame, std::int64_t least_ns, std::optional<std::size_t> most,
                WorstFrame& worst) {
  std::vector<std::pair<double, WorstFrame::Growth>> own;
  std::vector<std::pair<double, WorstFrame::Growth>> others;
  const std::int64_t in_fibers_ns = TimeInFibers(fold, frame);
  for (std::size_t row = 0; row < frame.work.size(); ++row) {
    const Frame::Work& work = frame.work[row];
    if (fold.RepeatsOthers(work.group)) continue;
    const Frame::Placement& placement = frame.placements[row];
    const std::int64_t typical = TypicalSelf(fold, frame.origin, work.group);
    // The frame cannot have waited for a span that is longer than itself, such as a background thread's sleep.
    const bool outlasts = placement.longest_elsewhere_ns > worst.duration_ns;
    const std::int64_t self_ns = work.self_ns - (outlasts ? placement.longest_elsewhere_ns : 0);
    const Int128 own_ns = std::min<Int128>(placement.own_thread_ns, self_ns);
    const auto own_growth =
        static_cast<std::int64_t>((self_ns - typical) * own_ns / std::max<std::int64_t>(self_ns, 1));
    const bool is_own = own_growth > least_ns || placement.elsewhere == TrackId::kNone;
    const std::int64_t growth = is_own ? own_growth : self_ns - typical - own_growth;
    // A page also shows ordinary frames, where nothing grew much and the largest spans are wanted.
    if ((!most || worst.duration_ns / 2 >= worst.typical_ns) && growth <= least_ns) continue;
    // A fiber that the thread ran held it up, and did not merely run meanwhile.
    const bool held_up = is_own || (in_fibers_ns >= growth && IsFiber(fold.trace(), placement.elsewhere));
    (held_up ? own : others)
        .push_back({static_cast<double>(growth),
                    {fold.groups().Name(work.group), work.self_ns, typical,
                     is_own ? worst.thread : fold.trace().TrackName(placement.elsewhere),
                     !held_up && worst.outside.has_value(), growth}});
  }
  worst.spans = Leaders(std::move(own), most.value_or(kCausesShown));
  for (const WorstFrame::Growth& growth : Leaders(std::move(others), most.value_or(kCausesShown)))
    worst.spans.push_back(growth);
}

std::vector<WorstFrame::Function> SampledFunctions(const Trace& trace, const Frame& frame) {
  std::map<MeasureId, std::vector<std::pair<double, WorstFrame::Function>>> by_type;
  frame.samples.ForEach([&](const std::array<std::uint32_t, 2>& key, Int128 weight) {
    const std::string_view name = trace.strings[StringId{key[1]}];
    const auto type = static_cast<MeasureId>(key[0]);
    if (weight == 0) return;
    by_type[type].push_back(
        {static_cast<double>(weight),
         {std::string(name.empty() ? CallPaths::kUnknown : name), trace.measures[type].name, weight, 0}});
  });
  std::vector<WorstFrame::Function> functions;
  for (auto& [type, scored] : by_type) {
    Int128 all = 0;
    for (const auto& [weight, function] : scored) all += function.weight;
    for (WorstFrame::Function& function : Leaders(std::move(scored), kCausesShown)) {
      function.share = static_cast<double>(function.weight) / static_cast<double>(all);
      functions.push_back(std::move(function));
    }
  }
  return functions;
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
  const Trace& trace = fold.trace();
  const FrameTimes& times = fold.spans().TimesOfFrames(frame.origin);
  WorstFrame worst{.run = frame.run,
                   .index = frame.index,
                   .begin_ns = trace.runs[frame.run].Absolute(frame.begin),
                   .duration_ns = frame.duration.value_or(0),
                   .origin = std::string(trace.strings[frame.origin]),
                   .typical_ns = times.duration_ns.Percentile(50),
                   .functions = SampledFunctions(trace, frame),
                   .gauges = Pressures(fold, frame)};
  const std::int64_t least_ns = std::max<std::int64_t>(worst.duration_ns - worst.typical_ns, 0) / kTrivialParts;
  const auto part = [&](std::int64_t ns, const Histogram& in_all_frames) {
    const std::int64_t typical_ns = in_all_frames.Percentile(50);
    return WorstFrame::Part{ns, typical_ns, ns - typical_ns > least_ns};
  };
  if (frame.thread != TrackId::kNone && times.thread_has_spans)
    worst.outside = part(OutsideSpansNs(frame), times.outside_spans_ns);
  if (const std::optional<StateTimes>& states = frame.states) {
    const auto in_state = [&](ThreadState state) {
      return part(static_cast<std::int64_t>(states->ns.at(Index(state))), times.in_state_ns.at(Index(state)));
    };
    worst.running = in_state(ThreadState::kRunning);
    worst.runnable = in_state(ThreadState::kRunnable);
    worst.blocked = in_state(ThreadState::kBlocked);
    // Weights of different types do not compare, but the times that they stand for do.
    const bool mostly_blocked = states->Blocked() > states->Running();
    std::stable_partition(worst.functions.begin(), worst.functions.end(), [&](const WorstFrame::Function& function) {
      return (function.type == kBlockedSamples) == mostly_blocked;
    });
  }
  if (worst.outside || worst.running || !worst.functions.empty()) worst.thread = trace.TrackName(frame.thread);
  AddGrowths(fold, frame, least_ns, most_spans, worst);
  return worst;
}

}  // namespace ludus::trace
