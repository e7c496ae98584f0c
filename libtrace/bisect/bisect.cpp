#include "libtrace/bisect/bisect.hpp"

#include <malloc.h>

#include <algorithm>
#include <variant>

#include <fmt/format.h>

#include "libtrace/base/units.hpp"
#include "libtrace/bisect/builds.hpp"
#include "libtrace/bisect/own_checkout.hpp"
#include "libtrace/experiment/supervisor.hpp"
#include "libtrace/io/clock.hpp"

namespace ludus::trace {
namespace {

// Without a limit from the user, a run hangs once it has taken this many times the longest pair of the two ends, and
// at least this long.
constexpr std::int64_t kPairsToHang = 10;
constexpr std::int64_t kLeastToHangNs = 30'000'000'000;

// The side of a comparison that could not be built or run.
struct FailedSide {
  CommitId commit;
  CommitFailure failure;
};

class Bisector {
 public:
  Bisector(const BisectOptions& options, const CaptureFiles& files, const BisectListener& listener)
      : options_(options),
        files_(files),
        listener_(listener),
        rules_(options.rules),
        longest_run_ns_(options.experiment.longest_run_ns),
        repository_(signals_),
        builds_(repository_, options.build, signals_, warn_),
        bisection_{repository_.Resolve(options.good), repository_.Resolve(options.bad)} {
    // A budget limits one build, so it says nothing about what a commit changed.
    rules_.budgets.clear();
  }

  Bisection Run() {
    CheckRequest();
    try {
      if (const std::optional<Slowdown> whole = CompareEnds()) {
        const SearchHooks hooks{[this](const Question& question) { return Ask(question); },
                                [this](const BisectStep& step) { Note(step); }};
        bisection_.result = SearchHistory(repository_, hooks, bisection_.good, bisection_.bad, *whole);
      }
      Complete();
    } catch (const Interrupted&) {
      throw Error("interrupted" + (narrowed_.empty() ? "" : "; to go on from here, bisect " + narrowed_));
    }
    return std::move(bisection_);
  }

 private:
  void CheckRequest() {
    const std::string both = fmt::format("{} and {}", options_.good, options_.bad);
    if (bisection_.good == bisection_.bad) throw Error(both + " are the same commit");
    const std::optional<CommitId> shared = repository_.MergeBase(bisection_.good, bisection_.bad);
    if (!shared) throw Error(both + " have no common ancestor" + repository_.ShallowAdvice());
    bisection_.bad_is_older = shared == bisection_.bad;
    RefuseOwnBinary(options_.command, repository_.top(), repository_.subfolder());
    for (const Program* program : {&options_.build, &options_.command})
      WarnOfOwnFiles(*program, repository_.top(), warn_);
  }

  const CommitDetails& DetailsOf(const CommitId& commit) {
    if (!bisection_.details.contains(commit)) bisection_.details[commit] = repository_.DetailsOf(commit);
    return bisection_.details.at(commit);
  }

  void Note(const BisectStep& step) {
    bisection_.steps.push_back(step);
    listener_.on_step(step, bisection_);
  }

  void KeepForReport(Comparison& comparison) {
    for (Finding& finding : comparison.findings) {
      if (finding.source) builds_.MakeRelative(finding.source->file);
      if (finding.own_function) builds_.MakeRelative(finding.own_function->file);
    }
    for (auto* const gains : {&comparison.functions, &comparison.allocators, &comparison.holders}) {
      for (FunctionGain& gain : *gains) builds_.MakeRelative(gain.function.file);
    }
    bisection_.comparison = std::make_unique<Comparison>(std::move(comparison));
  }

  // Nothing unless the bad commit is slower.
  std::optional<Slowdown> CompareEnds() {
    const Question question{Purpose::kEnds, bisection_.good, bisection_.bad};
    auto measured = Measure(question, [&](const Comparison& comparison, bool gate_is_settled) {
      const std::optional<FollowedMetric> chosen = FollowedMetric::Choose(comparison, options_.metric);
      return chosen ? question.IsAnsweredBy(chosen->SlowdownOf(chosen->metric()), gate_is_settled) : gate_is_settled;
    });
    if (const auto* const failed = std::get_if<FailedSide>(&measured)) RefuseEnd(*failed);
    if (!longest_run_ns_) longest_run_ns_ = std::max(kLeastToHangNs, kPairsToHang * longest_pair_ns_);

    KeepForReport(std::get<Comparison>(measured));
    const Comparison& ends = *bisection_.comparison;
    followed_ = FollowedMetric::Choose(ends, options_.metric);
    if (!followed_) {
      CheckMetricExists(ends);
      const auto is_open = [selector = Selector{options_.metric}](const Metric& metric) {
        return metric.Unsettled() && selector.Selects(metric);
      };
      const bool unclear = ends.verdict == Verdict::kInconclusive || std::ranges::any_of(ends.table.metrics, is_open);
      bisection_.result.outcome = unclear ? SearchResult::Outcome::kEndsUnclear : SearchResult::Outcome::kNotSlower;
      Note({Purpose::kEnds, bisection_.bad, bisection_.good,
            unclear ? BisectStep::Verdict::kUnclear : BisectStep::Verdict::kGood});
      return std::nullopt;
    }
    const Metric& metric = bisection_.metric.emplace(followed_->metric());
    for (const Finding& finding : ends.findings) {
      const std::string& name = ends.table.metrics[finding.metric].name;
      if (name != metric.name && std::ranges::count(bisection_.others, name) == 0) bisection_.others.push_back(name);
    }
    Note({Purpose::kEnds, bisection_.bad, bisection_.good, BisectStep::Verdict::kBad, metric.judgement});
    return followed_->SlowdownOf(metric);
  }

  [[noreturn]] void RefuseEnd(const FailedSide& failed) const {
    listener_.on_failure(failed.failure.last_lines, failed.failure.outcome);
    const bool is_good = failed.commit == bisection_.good;
    const std::string where =
        fmt::format("; the commands run in {} of a fresh checkout, which has only the committed files",
                    repository_.subfolder().empty() ? "the top folder" : "the folder " + repository_.subfolder());
    throw Error(fmt::format("the {} commit, {}, cannot be tested: {}{}", is_good ? "good" : "bad",
                            is_good ? options_.good : options_.bad, failed.failure.reason,
                            failed.failure.outcome.overdue ? "" : where));
  }

  void CheckMetricExists(const Comparison& comparison) const {
    const Selector selector{options_.metric};
    if (std::ranges::none_of(comparison.table.metrics, [&](const Metric& metric) { return selector.Selects(metric); }))
      throw Error(fmt::format("--metric: '{}' matches no metric; diff --format csv lists them", options_.metric));
  }

  Answer Ask(const Question& question) {
    if (question.purpose == Purpose::kHalving)
      narrowed_ = DetailsOf(question.needed_later[0]).short_id + " " + DetailsOf(question.needed_later[1]).short_id;
    if (question.purpose == Purpose::kConfirm)
      narrowed_ = DetailsOf(question.base).short_id + " " + DetailsOf(question.head).short_id;
    auto measured = Measure(question, [&](const Comparison& comparison, bool gate_is_settled) {
      const std::optional<Slowdown> slowdown = AnswerIn(comparison, question).slowdown;
      if (!slowdown) return comparison.by_pairs || gate_is_settled;
      // A single pair always looks exact, so it is enough only for a count that was seen to repeat at the ends.
      const bool exact = slowdown->judgement.exact && followed_->metric().judgement.exact;
      return (comparison.by_pairs || exact) && question.IsAnsweredBy(*slowdown, gate_is_settled);
    });
    if (const auto* const failed = std::get_if<FailedSide>(&measured))
      return {.at_fault = failed->commit, .reason = failed->failure.reason};
    Answer answer = AnswerIn(std::get<Comparison>(measured), question);
    if (question.purpose == Purpose::kConfirm) KeepForReport(std::get<Comparison>(measured));
    return answer;
  }

  [[nodiscard]] Answer AnswerIn(const Comparison& comparison, const Question& question) const {
    const Metric* const metric = followed_->In(comparison);
    if (metric == nullptr) {
      // A branch may have forked before the metric came to be.
      const Metric* const lone = comparison.table.Find(followed_->metric().kind, followed_->metric().name);
      const bool base_lacks_it = question.purpose == Purpose::kBranch && (lone == nullptr || lone->base.empty());
      return {.at_fault = base_lacks_it ? question.base : question.head,
              .reason = fmt::format("its runs have no {}", followed_->metric().name)};
    }
    if (metric->judgement.doubted) return {.at_fault = question.head, .reason = metric->doubt.reason};
    return {followed_->SlowdownOf(*metric)};
  }

  std::variant<Comparison, FailedSide> Measure(const Question& question,
                                               std::function<bool(const Comparison&, bool)> is_settled) {
    const std::array commits{question.base, question.head};
    const std::array details{DetailsOf(question.base), DetailsOf(question.head)};
    const std::string left = question.commits_left > 0 ? Plural(question.commits_left, "commit") + " left; " : "";
    Commits spared = question.needed_later;
    spared.insert(spared.end(), commits.begin(), commits.end());
    ExperimentOptions experiment = options_.experiment;
    for (std::size_t side = 0; side < commits.size(); ++side) {
      if (!builds_.Has(commits.at(side))) listener_.on_activity(left + "building " + details.at(side).Title());
      if (const CommitFailure* failure = builds_.Make(commits.at(side), spared))
        return FailedSide{commits.at(side), *failure};
      experiment.programs.at(side) = options_.command;
      experiment.programs.at(side).folder = builds_.FolderOf(commits.at(side));
    }
    experiment.longest_run_ns = longest_run_ns_;
    experiment.is_settled = std::move(is_settled);
    // The runs that are saved are those of the comparison that is reported.
    if (question.purpose != Purpose::kEnds && question.purpose != Purpose::kConfirm) experiment.save.clear();

    auto measured = Compete(experiment, commits, left + details[1].short_id + " against " + details[0].short_id);
    if (auto* const comparison = std::get_if<Comparison>(&measured)) {
      comparison->sides = {details[0].Title(), details[1].Title()};
      comparison->commands = {options_.command.text, options_.command.text};
    }
    return measured;
  }

  std::variant<Comparison, FailedSide> Compete(const ExperimentOptions& experiment,
                                               const std::array<CommitId, 2>& commits, const std::string& activity) {
    std::int64_t pair_began_ns = ClockNs();
    const auto end_pair = [&] {
      longest_pair_ns_ = std::max(longest_pair_ns_, ClockNs() - pair_began_ns);
      pair_began_ns = ClockNs();
    };
    const auto on_pair = [&](std::uint32_t pair) {
      end_pair();
      listener_.on_activity(activity + (pair == 0 ? ", warming up" : fmt::format(", pair {}", pair)));
    };
    CommitFailure failure;
    const auto on_failure = [&](const std::vector<std::string>& output, const JobOutcome& outcome) {
      failure = {"", output, outcome};
    };
    // A program's peak memory includes ours when it starts, so give back what the last comparison used.
    malloc_trim(0);
    try {
      Comparison comparison = RunExperiment(experiment, rules_, files_, {on_pair, warn_, on_failure}, signals_);
      end_pair();
      return comparison;
    } catch (const RunFailed& error) {
      CheckInterruption(signals_);
      failure.reason = failure.outcome.error.value_or("a run " + error.how);
      failure.outcome.error.reset();
      return FailedSide{commits.at(error.side), failure};
    }
  }

  void Complete() {
    const SearchResult& result = bisection_.result;
    for (const Commits* commits : {&result.candidates, &result.merges}) {
      for (const CommitId& commit : *commits) DetailsOf(commit);
    }
    const Comparison& comparison = *bisection_.comparison;
    for (const std::string& warning : comparison.warnings) warn_(warning);
    for (const Metric& metric : comparison.table.metrics) {
      if (metric.Regressed()) std::erase(bisection_.others, metric.name);
    }
  }

  void Warn(const std::string& warning) {
    if (std::ranges::count(bisection_.warnings, warning) > 0) return;
    bisection_.warnings.push_back(warning);
    listener_.on_warning(warning);
  }

  const BisectOptions& options_;
  const CaptureFiles& files_;
  const BisectListener& listener_;
  const Warner warn_ = [this](const std::string& warning) { Warn(warning); };
  Rules rules_;
  std::optional<std::int64_t> longest_run_ns_;
  SignalWatch signals_;  // Outlives the builds, so that no signal leaves them behind.
  Repository repository_;
  Builds builds_;
  Bisection bisection_;
  std::optional<FollowedMetric> followed_;
  std::int64_t longest_pair_ns_ = 0;
  std::string narrowed_;  // The latest good and bad commits, as operands.
};

}  // namespace

Bisection Bisect(const BisectOptions& options, const CaptureFiles& files, const BisectListener& listener) {
  return Bisector(options, files, listener).Run();
}

}  // namespace ludus::trace
