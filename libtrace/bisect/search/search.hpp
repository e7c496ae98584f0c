#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "libtrace/bisect/search/slowdown.hpp"

// The search for the commit that made a program slower. It knows nothing of git, builds or runs.
//
// It does a binary search along one chain of commits, in which each is a parent of the next. Every commit is compared
// with the first of that chain. If the search ends at a merge, it starts again in the merged branch, and compares with
// the commit from which that branch forked. A search over the whole graph would go wrong: an old branch lacks the
// speed-ups that came after its fork, and so would look slow.
//
// Noise can make any comparison wrong. So a commit is named only after a further comparison with its own parent.

namespace ludus::trace {

using CommitId = std::string;
using Commits = std::vector<CommitId>;

class History {
 public:
  virtual ~History() = default;

  // From an ancestor to its descendant, both included, through first parents wherever they lead to the ancestor.
  virtual Commits Line(const CommitId& ancestor, const CommitId& descendant) = 0;
  // The commits that `descendant` has and `ancestor` lacks, parents first.
  virtual Commits Between(const CommitId& ancestor, const CommitId& descendant) = 0;
  virtual Commits Parents(const CommitId& commit) = 0;
  virtual std::optional<CommitId> MergeBase(const CommitId& first, const CommitId& second) = 0;
  // Whether old commits may be missing.
  virtual bool IsShallow() = 0;
};

// Why two commits are compared.
enum class Purpose : std::uint8_t {
  kEnds,     // Is the bad commit slower than the good one at all?
  kHalving,  // Is this commit nearer to the good end of its line, or to the bad end?
  kRecheck,  // The same again, with more care.
  kConfirm,  // Is this commit slower than the nearest ancestor that could be tested?
  kBranch,   // Is this branch slower than the commit that it forked from?
};

struct Question {
  Purpose purpose;
  CommitId base, head;
  double scale = 0;                 // The size of the slowdown that is looked for.
  double level = 0;                 // While halving: the slowdown from which the head is bad.
  Commits needed_later{};           // Their builds are worth keeping.
  std::size_t commits_left = 0;     // On the line, while halving.
  std::optional<Slowdown> merge{};  // Of a merged branch: how much slower its merge is.

  // Whether more runs would be wasted. `gate_is_settled` says that the gate itself would stop.
  [[nodiscard]] bool IsAnsweredBy(const Slowdown& slowdown, bool gate_is_settled) const;
};

struct Answer {
  std::optional<Slowdown> slowdown{};
  // Without one: the side that could not be built or measured, and why.
  CommitId at_fault{};
  std::string reason{};
};

struct BisectStep {
  enum class Verdict : std::uint8_t { kGood, kBad, kSkipped, kUnclear };

  Purpose purpose;
  CommitId commit, against;
  Verdict verdict;
  std::optional<Judgement> judgement{};
  std::string reason{};  // Why it was skipped.
};

std::string_view ToString(Purpose purpose);
std::string_view ToString(BisectStep::Verdict verdict);

struct SearchResult {
  enum class Outcome : std::uint8_t {
    kFound,
    kSeveral,       // Commits that were skipped leave several candidates.
    kNotSlower,     // The bad commit is no slower than the good one.
    kEndsUnclear,   // It may or may not be.
    kGoodIsFaster,  // The bad commit is no slower than the last one that it shares with the good one.
    kUntestable,    // It may be, but the commits that would show it were skipped.
    kSpread,        // No one commit adds enough.
    kNoisy,         // A comparison that had to be clear was not.
    kUnreliable,    // A commit that had run before failed.
    kCutOff,        // The history of a merged branch is missing.
  };
  using Range = std::pair<CommitId, CommitId>;

  Outcome outcome = Outcome::kNoisy;
  Commits candidates{};            // The one that was found, or several, parents first.
  std::optional<Range> reached{};  // The two commits between which the search ended.
  Commits merges{};                // That brought the slowdown in, from the outermost.
  std::optional<double> share{};   // Of the whole slowdown, that the candidates add.
  std::vector<Range> rest{};       // Where more of the slowdown lies.
};

struct SearchHooks {
  std::function<Answer(const Question&)> ask;
  std::function<void(const BisectStep&)> on_step;
};

// `whole` is how much slower `bad` is than `good`. They must have a common ancestor.
SearchResult SearchHistory(History& history, const SearchHooks& hooks, const CommitId& good, const CommitId& bad,
                           const Slowdown& whole);

}  // namespace ludus::trace
