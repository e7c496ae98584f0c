#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "libtrace/base/units.hpp"
#include "libtrace/gate/statistics.hpp"
#include "libtrace/history/segmentation.hpp"
#include "libtrace/model/stack_names.hpp"
#include "libtrace/report/diff_report.hpp"
#include "libtrace/report/trend_report.hpp"

namespace ludus::trace {
namespace {

// The commit of the nearest point that has one, going from this point towards an end of the history.
std::optional<std::string> CommitFrom(const History& history, std::size_t index, int direction) {
  for (; index < history.points.size(); index += direction) {
    const Point& point = history.points[index];
    const auto commit = point.tags.find(kCommitTag);
    // One that starts with a dash would be taken for an option.
    if (point.left_out.empty() && commit != point.tags.end() && !commit->second.empty() && commit->second[0] != '-')
      return commit->second;
  }
  return std::nullopt;
}

// The options under which bisect measures what this step was found in.
std::vector<std::string> RecordingOptionsFor(const Change& step, const Point& point) {
  const Metric& metric = step.metric();
  if (step.series().simulated) return {"--simulate"};
  if (metric.kind == MetricKind::kFunction) return {"--stacks"};
  std::vector<std::string> words;
  if (metric.IsTime()) return words;
  if (point.settings.contains("heap")) words.emplace_back("--heap");
  if (const auto per_span = point.settings.find("per-span");
      per_span != point.settings.end() && !metric.counter.empty())
    words.insert(words.end(), {"--per-span", per_span->second});
  if (metric.kind == MetricKind::kEvent) words.insert(words.end(), {"-e", metric.name});
  return words;
}

}  // namespace

std::string NameOfPoint(const History& history, std::size_t index) {
  const Point& point = history.points[index];
  const auto file_name = [](const Point& one) { return one.source.substr(one.source.rfind('/') + 1); };
  const auto is_own = [&](auto name_of) {
    const auto shares = [&](std::size_t other) {
      return other < history.points.size() && name_of(history.points[other]) == name_of(point);
    };
    return !name_of(point).empty() && !shares(index - 1) && !shares(index + 1);
  };
  if (is_own([](const Point& one) { return one.label; })) return point.label;
  if (point.run) return fmt::format("run {}", *point.run + 1);
  return is_own(file_name) ? file_name(point) : point.source;
}

std::string LabelOf(const Series& series) {
  std::string measure(MeasureText(series.metric));
  if (series.per_frame) AppendItem(measure, "a frame");
  return measure.empty() ? series.metric.name : fmt::format("{} ({})", series.metric.name, measure);
}

std::string ValueOf(double value, const Series& series) {
  constexpr double kWholeFrom = 1000;
  if (series.metric.unit == kPaceUnit) return fmt::format("{:.2f}", value);
  const bool is_whole = std::abs(value) >= kWholeFrom || value == std::round(value);
  return FormatValue(is_whole ? Rounded(value) : Number::Real(value), series.metric.unit);
}

std::string SizeOf(const Change& change) {
  const std::string text = ChangeText(change.change);
  return !text.empty()
             ? text
             : fmt::format("{} to {}", ValueOf(change.before, change.series()), ValueOf(change.after, change.series()));
}

std::string IntervalOf(const Change& change) {
  if (ChangeText(change.high).empty()) return "";
  if (ChangeText(change.low) == ChangeText(change.high) && !change.metric().IsTime() &&
      change.metric().unit != kPaceUnit)
    return "exact";
  return RangeText(change.low, change.high);
}

std::string PlaceOf(const Change& change, const History& history) {
  if (change.kind == Change::Kind::kCreep)
    return fmt::format("from {} to {}", NameOfPoint(history, change.from), NameOfPoint(history, change.to));
  return fmt::format("between {} and {}", NameOfPoint(history, change.previous), NameOfPoint(history, change.index));
}

std::vector<std::string> RemarksOn(const Change& change, const History& history) {
  constexpr std::size_t kMostNamed = 4;
  std::vector<std::string> remarks = change.notes;
  if (!change.doubt.empty()) remarks.insert(remarks.begin(), change.doubt);
  if (change.kind == Change::Kind::kStep && (change.from != change.previous || change.to != change.index)) {
    remarks.push_back(fmt::format("noise allows any place between {} and {}", NameOfPoint(history, change.from),
                                  NameOfPoint(history, change.to)));
  }
  if (std::abs(change.machine.value_or(0)) > Limits{}.threshold)
    remarks.push_back(fmt::format("the other timings moved by {}, which is taken out", ChangeText(change.machine)));
  const std::optional<std::string> commit = CommitFrom(history, change.from, -1);
  if (change.doubt.empty() && commit && commit == CommitFrom(history, change.to, 1))
    remarks.push_back(fmt::format("both sides are commit {}, so look at the data, the tools and the machine", *commit));
  std::string others;
  for (std::size_t index = 0; index < std::min(change.also.size(), kMostNamed); ++index) {
    const Series& other = *change.also[index];
    const std::string_view measure = MeasureText(other.metric);
    AppendItem(others, other.metric.name == change.metric().name && !measure.empty() ? fmt::format("its {}", measure)
                                                                                     : Label(other.metric));
  }
  if (change.also.size() > kMostNamed) AppendItem(others, fmt::format("and {} more", change.also.size() - kMostNamed));
  if (!others.empty()) remarks.push_back("it also shows in " + others);
  return remarks;
}

std::optional<std::vector<std::string>> BisectWords(const Change& step, const History& history) {
  const std::optional<std::string> good = CommitFrom(history, step.from, -1);
  const std::optional<std::string> bad = CommitFrom(history, step.to, 1);
  if (step.kind != Change::Kind::kStep || !step.worse || !step.doubt.empty() || !good || !bad || good == bad)
    return std::nullopt;
  const Point& point = history.points[step.index];
  std::vector<std::string> words{"ludus-prof", "bisect", *good, *bad, "--build", "BUILD COMMAND"};
  std::ranges::move(RecordingOptionsFor(step, point), std::back_inserter(words));
  words.emplace_back("--");
  words.insert(words.end(), point.command.begin(), point.command.end());
  if (point.command.empty()) words.emplace_back("COMMAND");
  return words;
}

// The bars span at least a few thresholds, so that a little noise looks level. An outlier is cut off at their ends.
std::string SparklineOf(const Course& course, std::size_t point_count) {
  constexpr std::size_t kMostBars = 30;
  constexpr double kLeastThresholds = 4;
  std::vector<std::vector<double>> bars(std::min(point_count, kMostBars));
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const Course::Dot& dot : course.dots) {
    bars[dot.point * bars.size() / point_count].push_back(dot.adjusted);
    if (dot.fitted) std::tie(low, high) = std::pair(std::min(low, dot.adjusted), std::max(high, dot.adjusted));
  }
  const double range =
      std::max(high - low, kLeastThresholds * course.series->metric.policy.limits.threshold * std::abs(high));
  std::string line;
  for (const std::vector<double>& values : bars)
    line += values.empty() ? "·" : SparkBar((MiddleOf(values) - (low + high) / 2) / range + 0.5);
  return line;
}

}  // namespace ludus::trace
