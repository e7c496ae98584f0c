#include "libtrace/report/bisect_report.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "libtrace/base/units.hpp"
#include "libtrace/gate/statistics.hpp"
#include "libtrace/report/diff_report.hpp"
#include "libtrace/report/html_page.hpp"

namespace ludus::trace {
namespace {

using SearchOutcome = SearchResult::Outcome;

const std::string& ShortId(const Bisection& bisection, const CommitId& commit) {
  return bisection.details.at(commit).short_id;
}

// As in "+9.8% (+8.1% to +11.5%)", or the two values where they say it better.
std::string SlowdownText(const Metric& followed, const Judgement& judgement) {
  const Metric changed{.judgement = judgement};
  const std::string change = ChangeText(judgement.change);
  const std::string interval = IntervalText(changed);
  if (!change.empty()) return interval.empty() ? change : fmt::format("{} ({})", change, interval);
  return fmt::format("{} to {}", FormatValue(Rounded(judgement.before), followed.unit),
                     FormatValue(Rounded(judgement.after), followed.unit));
}

std::string StepChange(const BisectStep& step, const Bisection& bisection) {
  return step.judgement && bisection.metric ? SlowdownText(*bisection.metric, *step.judgement) : "";
}

std::string BisectHeadline(const Bisection& bisection) {
  const SearchResult& result = bisection.result;
  switch (result.outcome) {
    case SearchOutcome::kFound: return "first bad commit: " + bisection.details.at(result.candidates.front()).Title();
    case SearchOutcome::kSeveral:
      return fmt::format("could not tell: skipped commits leave {}", Plural(result.candidates.size(), "candidate"));
    case SearchOutcome::kNotSlower:
      return bisection.comparison->verdict == Verdict::kRegressed
                 ? "nothing to find: what regressed does not match --metric"
                 : "nothing to find: the bad commit is no slower than the good one";
    case SearchOutcome::kEndsUnclear:
      return "could not tell: the bad commit may or may not be slower than the good one";
    case SearchOutcome::kGoodIsFaster:
      return "could not tell: the good commit has a speed-up that the bad one never had";
    case SearchOutcome::kUntestable: return "could not tell: the commits where good and bad part cannot be tested";
    case SearchOutcome::kSpread: return "could not tell: the slowdown is spread over several commits";
    case SearchOutcome::kUnreliable: return "could not tell: a commit that had run before failed";
    case SearchOutcome::kCutOff: return "could not tell: this shallow clone lacks the history of a merged branch";
    case SearchOutcome::kNoisy: break;
  }
  return "could not tell: the runs are too noisy to confirm a commit";
}

std::string AdviceOnOutcome(const Bisection& bisection) {
  if (bisection.bad_is_older) return "The bad commit is an ancestor of the good one. Give the older commit first.";
  switch (bisection.result.outcome) {
    case SearchOutcome::kSeveral: return "A build command that repairs the skipped commits would tell them apart.";
    case SearchOutcome::kGoodIsFaster:
    case SearchOutcome::kUntestable: return "Choose a good commit that is an ancestor of the bad one.";
    case SearchOutcome::kSpread:
      return "The commit at the middle of the slowdown adds under a quarter of it, or less than the threshold. Bisect "
             "a "
             "shorter range, or lower --threshold.";
    case SearchOutcome::kNoisy: return "Raise --max-time or --runs, or cut the noise with --duet or --simulate.";
    case SearchOutcome::kUnreliable: return "The command must succeed every time that it runs.";
    case SearchOutcome::kCutOff: return "Run 'git fetch --unshallow', and bisect again.";
    default: return "";
  }
}

std::vector<std::string> BisectAdvice(const Bisection& bisection) {
  std::vector<std::string> advice;
  if (std::string line = AdviceOnOutcome(bisection); !line.empty()) advice.push_back(std::move(line));
  for (const auto& [good, bad] : bisection.result.rest) {
    advice.push_back(fmt::format("More of the slowdown lies elsewhere. To find it, bisect {} {}.",
                                 ShortId(bisection, good), ShortId(bisection, bad)));
  }
  if (bisection.Found() && !bisection.others.empty()) {
    advice.push_back(fmt::format("This commit does not explain what else regressed: {}. Follow one with --metric.",
                                 fmt::join(bisection.others, ", ")));
  }
  return advice;
}

Section BisectOpening(const Bisection& bisection) {
  const SearchResult& result = bisection.result;
  Section section{BisectHeadline(bisection)};
  std::vector<std::string>& lines = section.lines;
  for (const CommitId& commit : result.candidates) {
    const CommitDetails& details = bisection.details.at(commit);
    lines.push_back(bisection.Found() ? fmt::format("{}, by {} on {}", commit, details.author, details.date)
                                      : details.Title());
  }
  for (const CommitId& merge : result.merges)
    lines.push_back("The slowdown came in with the merge " + bisection.details.at(merge).Title());
  if (bisection.metric) {
    lines.push_back(fmt::format("Followed from {} to {}: {}, {}.", ShortId(bisection, bisection.good),
                                ShortId(bisection, bisection.bad), Label(*bisection.metric),
                                SlowdownText(*bisection.metric, bisection.metric->judgement)));
  }
  constexpr double kNearlyAll = 0.25;
  if (result.share && (!result.rest.empty() || std::abs(*result.share - 1) > kNearlyAll))
    lines.push_back(fmt::format("What was found accounts for about {:.0f}% of that slowdown.", 100 * *result.share));
  if (result.candidates.empty() && result.reached) {
    lines.push_back(fmt::format("The search ended between {} and {}, without a confirmed commit.",
                                ShortId(bisection, result.reached->first), ShortId(bisection, result.reached->second)));
  }
  for (std::string& line : BisectAdvice(bisection)) lines.push_back(std::move(line));
  return section;
}

Table TabulateBisectSteps(const Bisection& bisection) {
  constexpr auto kJudgement = &BisectStep::judgement;
  const auto subject = [&](const BisectStep& step) { return bisection.details.at(step.commit).subject; };
  TableOf table(bisection.steps);
  table.section.title = "Search";
  table.Add("commit", &BisectStep::commit).Show(2, "commit");
  table.As([&](const BisectStep& step) { return ShortId(bisection, step.commit); });
  table.Add("verdict", [](const BisectStep& step) { return ToString(step.verdict); }).Show(4, "verdict");
  table.Add("against", &BisectStep::against).Show(3, "against").Droppable(1);
  table.As([&](const BisectStep& step) { return ShortId(bisection, step.against); });
  table.Add("purpose", [](const BisectStep& step) { return ToString(step.purpose); }).Show(1, "stage").Droppable(2);
  table.Add("", [&](const BisectStep& step) { return StepChange(step, bisection); }).Show(5, "change");
  table.Add("change", kJudgement, &Judgement::change).Add("low", kJudgement, &Judgement::low);
  table.Add("high", kJudgement, &Judgement::high).Add("reason", &BisectStep::reason, NullIfEmpty);
  return table.Add("subject", subject).Show(kLastPlace, "subject").As([subject](const BisectStep& step) {
    return step.reason.empty() ? subject(step) : fmt::format("{} ({})", subject(step), step.reason);
  });
}

void WriteFollowedMetric(JsonWriter& json, const Metric& metric) {
  json.Field("name", metric.name).Field("path", NullIfEmpty(metric.path)).Field("kind", ToString(metric.kind));
  json.Field("change", metric.judgement.change).Field("low", metric.judgement.low).Field("high", metric.judgement.high);
}

std::string BisectionJson(const Bisection& bisection, const Comparison& comparison) {
  static constexpr std::array<std::string_view, 10> kOutcomes{
      "found",      "several", "not_slower", "ends_unclear", "good_is_faster",
      "untestable", "spread",  "noisy",      "unreliable",   "cut_off"};
  const SearchResult& result = bisection.result;
  return JsonReport([&](JsonWriter& json) {
    json.Field("outcome", kOutcomes.at(Index(result.outcome))).Field("summary", BisectHeadline(bisection));
    json.Field("first_bad", bisection.Found() ? std::optional(result.candidates.front()) : std::nullopt);
    json.Field("candidates", bisection.Found() ? Commits() : result.candidates);
    json.Field("blame", result.candidates.empty() ? std::vector<std::string>() : BlamedNames(comparison));
    json.Field("good", bisection.good).Field("bad", bisection.bad).Field("merges", result.merges);
    if (bisection.metric) {
      json.Key("metric").Object([&] { WriteFollowedMetric(json, *bisection.metric); });
    } else {
      json.Key("metric").Null();
    }
    json.Field("share", result.share);
    json.Objects("rest", result.rest,
                 [&](const auto& range) { json.Field("good", range.first).Field("bad", range.second); });
    WriteJson(json.Key("steps"), TabulateBisectSteps(bisection));
    json.Field("advice", BisectAdvice(bisection)).Field("warnings", bisection.warnings);
    std::string gate_report = ComparisonJson(comparison);
    gate_report.pop_back();
    json.Key("comparison").Raw(gate_report);
  });
}

Section BisectWarnings(const Bisection& bisection) { return {"Warnings", bisection.warnings}; }

std::string BisectionHtml(const Bisection& bisection, const Comparison& comparison) {
  Page page = ComparisonPage(comparison);
  page.command = "bisect";
  page.full_list = "--format json lists them all";
  if (!bisection.Found()) page.verdict = ToString(Verdict::kInconclusive);
  std::erase_if(page.sections, [](const PageSection& part) { return part.section.title == "Warnings"; });
  page.opening.lines.insert(page.opening.lines.begin(), page.opening.title);
  page.sections.insert(page.sections.begin(),
                       {{SectionOf(TabulateBisectSteps(bisection))}, {{"Comparison", page.opening.lines}}});
  if (!bisection.warnings.empty()) page.sections.push_back({BisectWarnings(bisection)});
  page.opening = BisectOpening(bisection);
  return RenderHtml(page);
}

}  // namespace

std::string RenderBisection(const Bisection& bisection, const ReportStyle& style) {
  const Comparison& comparison = *bisection.comparison;
  if (style.format == ReportFormat::kJson) return BisectionJson(bisection, comparison);
  if (style.format == ReportFormat::kHtml) return BisectionHtml(bisection, comparison);
  if (style.format == ReportFormat::kCsv) return RenderCsv({TabulateBisectSteps(bisection)});
  Section opening = BisectOpening(bisection);
  if (style.format == ReportFormat::kJunit) {
    opening.lines.insert(opening.lines.begin(), opening.title);
    return ComparisonJunit(comparison, opening.lines);
  }
  Document document = ComparisonDocument(comparison, false);
  document.insert(document.begin(), {opening, SectionOf(TabulateBisectSteps(bisection))});
  if (style.format != ReportFormat::kText && !bisection.warnings.empty()) document.push_back(BisectWarnings(bisection));
  return Render(document, style);
}

std::string Describe(const BisectStep& step, const Bisection& bisection) {
  const std::string start = fmt::format("{:<7}  {:<7}  {}", ToString(step.purpose), ToString(step.verdict),
                                        bisection.details.at(step.commit).Title());
  if (!step.reason.empty()) return fmt::format("{}: {}", start, step.reason);
  std::string change = StepChange(step, bisection);
  if (step.purpose == Purpose::kEnds && bisection.metric) change = Label(*bisection.metric) + " " + change;
  return fmt::format("{}{}{}, against {}", start, change.empty() ? "" : ": ", change, ShortId(bisection, step.against));
}

}  // namespace ludus::trace
