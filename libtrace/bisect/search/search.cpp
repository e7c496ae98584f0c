#include "libtrace/bisect/search/search.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "libtrace/model/ids.hpp"

namespace ludus::trace {
namespace {

using Outcome = SearchResult::Outcome;
using StepVerdict = BisectStep::Verdict;

// These are shares of the slowdown that is looked for.
constexpr double kHalf = 0.5;
constexpr double kLeastToBeNamed = 0.25;
constexpr double kMostOfIt = 0.75;
constexpr double kSlight = 0.125;
// The bad end is measured until its interval is this share of its slowdown, since every step is judged by that.
constexpr double kMarginOfEnds = 1.0 / 3;
constexpr int kMostRechecks = 3;

bool Confirms(const Slowdown& slowdown, double scale) {
  return slowdown.regressed && slowdown.size >= kLeastToBeNamed * scale;
}

StepVerdict VerdictOf(const Question& question, const Slowdown& slowdown) {
  if (question.purpose == Purpose::kHalving || question.purpose == Purpose::kRecheck)
    return slowdown.size >= question.level ? StepVerdict::kBad : StepVerdict::kGood;
  if (question.merge && slowdown.regressed) {
    // A branch must explain most of its merge. It may have forked from a far slower commit, so its amount counts too.
    if (slowdown.size >= kHalf * question.merge->size || slowdown.Amount() > kHalf * question.merge->Amount())
      return StepVerdict::kBad;
    return slowdown.high < kMostOfIt * question.merge->size ? StepVerdict::kGood : StepVerdict::kUnclear;
  }
  if (Confirms(slowdown, question.scale)) return StepVerdict::kBad;
  return slowdown.high < kHalf * question.scale ? StepVerdict::kGood : StepVerdict::kUnclear;
}

// What is known of a line of commits, by their places on it. Its first commit is good, and its last is bad.
class CommitLine {
 public:
  CommitLine(Commits commits, double slowdown)
      : commits_(std::move(commits)), slowdown_(slowdown), level_(kHalf * slowdown) {
    sizes_ = {{0, 0}, {last(), slowdown}};
  }

  const CommitId& operator[](std::size_t place) const { return commits_[place]; }
  [[nodiscard]] std::size_t last() const { return commits_.size() - 1; }
  [[nodiscard]] double slowdown() const { return slowdown_; }
  [[nodiscard]] double level() const { return level_; }
  [[nodiscard]] double SizeAt(std::size_t place) const { return sizes_.at(place); }

  void Note(std::size_t place, double size) { sizes_[place] = size; }
  void Skip(std::size_t place) {
    sizes_.erase(place);
    skipped_.insert(place);
  }

  // The first bad commit, and the good one before it.
  [[nodiscard]] std::pair<std::size_t, std::size_t> Bounds() const {
    const auto bad = std::find_if(std::next(sizes_.begin()), std::prev(sizes_.end()),
                                  [&](const auto& entry) { return entry.second >= level_; });
    return {std::prev(bad)->first, bad->first};
  }

  // Between two commits that add alike, all lie at half the slowdown, and noise decides which of them seem bad. If the
  // bounds are there, this turns the search to the first of the two.
  bool LeavePlateau() {
    const auto [good, bad] = Bounds();
    const auto is_near_half = [&](std::size_t place) {
      return std::abs(SizeAt(place) - kHalf * slowdown_) < kLeastToBeNamed * slowdown_;
    };
    if (level_ < kHalf * slowdown_ || !is_near_half(good) || !is_near_half(bad)) return false;
    level_ /= 2;
    return true;
  }

  [[nodiscard]] std::optional<std::size_t> Next() const {
    const auto [good, bad] = Bounds();
    // A commit that is far faster than the first, as one that skips its work, can hide the slowdown. The commit that
    // mends it would then be blamed, so the search first looks just before the dip.
    auto before_dip = sizes_.find(good);
    while (before_dip->second < -level_) --before_dip;
    if (before_dip->first != good) {
      if (const auto next = MiddleOf(before_dip->first, std::next(before_dip)->first)) return next;
    }
    return MiddleOf(good, bad);
  }

 private:
  // The middle of the longest untested stretch. The neighbours of a broken commit tend to be broken.
  [[nodiscard]] std::optional<std::size_t> MiddleOf(std::size_t good, std::size_t bad) const {
    std::vector<std::size_t> ends(skipped_.upper_bound(good), skipped_.lower_bound(bad));
    ends.push_back(bad);
    std::optional<std::size_t> next;
    std::size_t longest = 1;
    std::size_t start = good;
    for (const std::size_t end : ends) {
      if (end - start > longest) {
        longest = end - start;
        next = start + longest / 2;
      }
      start = end;
    }
    return next;
  }

  Commits commits_;
  double slowdown_;
  double level_;                         // From this slowdown on, a commit is bad.
  std::map<std::size_t, double> sizes_;  // Against the first commit.
  std::set<std::size_t> skipped_;
};

class Searcher {
 public:
  Searcher(History& history, const SearchHooks& hooks, double whole)
      : history_(history), hooks_(hooks), whole_(whole) {}

  SearchResult Search(const CommitId& good, const CommitId& bad) {
    const CommitId start = history_.MergeBase(good, bad).value_or(good);
    if (start == good) {
      result_.outcome = SearchLine({history_.Line(good, bad), whole_});
    } else {
      // The good commit is on another branch, so all that can be searched is the bad commit's own.
      result_.outcome = SearchBranch(start, bad, std::nullopt).value_or(Outcome::kGoodIsFaster);
      if (result_.outcome == Outcome::kGoodIsFaster && !result_.candidates.empty())
        result_.outcome = Outcome::kUntestable;
    }
    if (result_.outcome != Outcome::kFound && result_.outcome != Outcome::kSeveral) {
      result_.candidates.clear();
      result_.share.reset();
    }
    return result_;
  }

 private:
  [[nodiscard]] Answer Ask(const Question& question) const {
    Answer answer = hooks_.ask(question);
    if (answer.slowdown) {
      hooks_.on_step({question.purpose, question.head, question.base, VerdictOf(question, *answer.slowdown),
                      answer.slowdown->judgement});
    } else {
      const CommitId& other = answer.at_fault == question.head ? question.base : question.head;
      hooks_.on_step({question.purpose, answer.at_fault, other, StepVerdict::kSkipped, std::nullopt, answer.reason});
    }
    return answer;
  }

  // False if the start of the line, which everything is compared with, has failed.
  bool Test(CommitLine& line, std::size_t place, Purpose purpose) const {
    const auto [good, bad] = line.Bounds();
    const Answer answer =
        Ask({purpose, line[0], line[place], line.slowdown(), line.level(), {line[good], line[bad]}, bad - good});
    if (answer.slowdown) {
      line.Note(place, answer.slowdown->size);
    } else {
      line.Skip(place);
    }
    return answer.at_fault != line[0];
  }

  Outcome SearchLine(CommitLine line) {
    for (int rechecks = 0;;) {
      while (const std::optional<std::size_t> next = line.Next()) {
        if (!Test(line, *next, Purpose::kHalving)) return Outcome::kUnreliable;
      }
      const auto [good, bad] = line.Bounds();
      result_.reached = {line[good], line[bad]};
      const std::optional<Slowdown> step =
          Ask({Purpose::kConfirm, line[good], line[bad], whole_, 0, {line[0]}}).slowdown;
      if (!step) return Outcome::kUnreliable;
      if (Confirms(*step, whole_)) return Attribute(line, *step);
      if (line.LeavePlateau()) continue;
      if (++rechecks > kMostRechecks) return Outcome::kNoisy;
      // One of the two may have been misjudged, and then the slowdown lies beyond it.
      for (const std::size_t place : {good, bad}) {
        if (place == 0 || place == line.last() || line.Bounds() != std::pair(good, bad)) continue;
        if (!Test(line, place, Purpose::kRecheck)) return Outcome::kUnreliable;
      }
      if (line.Bounds() == std::pair(good, bad))
        return step->high < kHalf * whole_ ? Outcome::kSpread : Outcome::kNoisy;
    }
  }

  // The line's bounds differ by `step`. That is the doing of a commit between them, or of a branch that one merged.
  Outcome Attribute(const CommitLine& line, const Slowdown& step) {
    const auto [good, bad] = line.Bounds();
    result_.share = step.size / whole_;
    result_.candidates.clear();
    if (step.high < kMostOfIt * line.slowdown()) {
      if (line.SizeAt(good) > kSlight * line.slowdown()) result_.rest.emplace_back(line[0], line[good]);
      if (line.SizeAt(bad) < (1 - kSlight) * line.slowdown()) result_.rest.emplace_back(line[bad], line[line.last()]);
    }
    for (std::size_t place = good + 1; place <= bad; ++place) {
      result_.merges.push_back(line[place]);
      for (const CommitId& parent : history_.Parents(line[place])) {
        if (parent == line[place - 1]) continue;
        const std::optional<CommitId> fork = history_.MergeBase(line[place - 1], parent);
        if (!fork && history_.IsShallow()) return Outcome::kCutOff;
        // An unrelated history holds another program, so the merge is the first commit to have both.
        if (!fork) continue;
        if (const std::optional<Outcome> outcome = SearchBranch(*fork, parent, step)) return *outcome;
      }
      result_.merges.pop_back();
      Suspect({line[place]});
    }
    return result_.candidates.size() == 1 ? Outcome::kFound : Outcome::kSeveral;
  }

  // Nothing, unless the branch is or may be slower. Those of its commits that cannot be cleared become candidates.
  std::optional<Outcome> SearchBranch(const CommitId& fork, const CommitId& tip, const std::optional<Slowdown>& merge) {
    Commits commits = history_.Line(fork, tip);
    // Each end gives up twice as many commits at each failure, so that a long broken stretch costs few builds.
    std::array<std::size_t, 2> strides{1, 1};
    while (commits.size() > 1) {
      const Question question{.purpose = Purpose::kBranch,
                              .base = commits.front(),
                              .head = commits.back(),
                              .scale = whole_,
                              .merge = merge};
      const Answer answer = Ask(question);
      if (!answer.slowdown) {
        const bool at_front = answer.at_fault == commits.front();
        std::size_t& stride = strides.at(at_front ? 0 : 1);
        const auto count = static_cast<std::ptrdiff_t>(std::min(std::exchange(stride, 2 * stride), commits.size() / 2));
        commits.erase(at_front ? commits.begin() : commits.end() - count,
                      at_front ? commits.begin() + count : commits.end());
        continue;
      }
      const StepVerdict verdict = VerdictOf(question, *answer.slowdown);
      if (verdict == StepVerdict::kGood) break;
      result_.reached = {question.base, question.head};
      if (verdict != StepVerdict::kBad) return Outcome::kNoisy;
      // Against a slower fork, the same amount is a smaller ratio.
      if (merge && answer.slowdown->size < kHalf * merge->size) whole_ *= answer.slowdown->size / merge->size;
      return SearchLine({commits, answer.slowdown->size});
    }
    Suspect(history_.Between(fork, commits.front()));
    Suspect(history_.Between(commits.back(), tip));
    return std::nullopt;
  }

  void Suspect(const Commits& commits) {
    for (const CommitId& commit : commits) {
      if (std::ranges::count(result_.candidates, commit) == 0) result_.candidates.push_back(commit);
    }
  }

  History& history_;
  const SearchHooks& hooks_;
  double whole_;
  SearchResult result_;
};

}  // namespace

bool Question::IsAnsweredBy(const Slowdown& slowdown, bool gate_is_settled) const {
  const double from_level = std::abs(slowdown.size - level);
  // A commit that really lies near the level is as rightly called good as bad.
  const bool is_precise = slowdown.Margin() <= kSlight * scale;
  switch (purpose) {
    case Purpose::kEnds: return gate_is_settled && slowdown.Margin() <= kMarginOfEnds * slowdown.size;
    case Purpose::kHalving: return is_precise || from_level > slowdown.Margin();
    case Purpose::kRecheck: return is_precise || from_level > 2 * slowdown.Margin();
    case Purpose::kConfirm:
    case Purpose::kBranch: break;
  }
  if (Confirms(slowdown, scale)) return gate_is_settled && slowdown.Margin() <= kMarginOfEnds * slowdown.size;
  return slowdown.high < kLeastToBeNamed * scale || slowdown.Margin() <= kSlight / 2 * scale;
}

std::string_view ToString(Purpose purpose) {
  constexpr std::array<std::string_view, 5> kNames{"ends", "halving", "recheck", "confirm", "branch"};
  return kNames.at(Index(purpose));
}

std::string_view ToString(BisectStep::Verdict verdict) {
  constexpr std::array<std::string_view, 4> kNames{"good", "bad", "skipped", "unclear"};
  return kNames.at(Index(verdict));
}

SearchResult SearchHistory(History& history, const SearchHooks& hooks, const CommitId& good, const CommitId& bad,
                           const Slowdown& whole) {
  return Searcher(history, hooks, whole.size).Search(good, bad);
}

}  // namespace ludus::trace
