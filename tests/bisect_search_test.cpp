#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <set>

#include "libtrace/bisect/search/search.hpp"
#include "tests/support/catch.hpp"

// The search alone, on made-up histories in which the cost of every commit is known.

namespace ludus::trace {
namespace {

using Outcome = SearchResult::Outcome;

// Commits are numbered as they are added. A commit costs what it and all its ancestors add.
class MadeUpHistory final : public History {
 public:
  static CommitId Id(int commit) { return std::to_string(commit); }

  int Add(const std::vector<int>& parents) {
    const int commit = size();
    std::set<int> all{commit};
    for (const int parent : parents) all.insert(ancestors_[parent].begin(), ancestors_[parent].end());
    ancestors_.push_back(all);
    parents_.push_back(parents);
    return commit;
  }
  int Extend(int tip, int count) { return count == 0 ? tip : Extend(Add({tip}), count - 1); }

  [[nodiscard]] int size() const { return static_cast<int>(parents_.size()); }
  [[nodiscard]] bool Has(int commit, int ancestor) const { return ancestors_[commit].contains(ancestor); }

  Commits Line(const CommitId& ancestor, const CommitId& descendant) override {
    if (ancestor == descendant) return {ancestor};
    const auto leads_there = [&](int parent) { return Has(parent, std::stoi(ancestor)); };
    Commits line = Line(ancestor, Id(*std::ranges::find_if(parents_[std::stoi(descendant)], leads_there)));
    line.push_back(descendant);
    return line;
  }
  Commits Between(const CommitId& ancestor, const CommitId& descendant) override {
    Commits commits;
    for (const int commit : ancestors_[std::stoi(descendant)]) {
      if (!Has(std::stoi(ancestor), commit)) commits.push_back(Id(commit));
    }
    return commits;
  }
  Commits Parents(const CommitId& commit) override {
    Commits commits;
    for (const int parent : parents_[std::stoi(commit)]) commits.push_back(Id(parent));
    return commits;
  }
  std::optional<CommitId> MergeBase(const CommitId& first, const CommitId& second) override {
    for (int commit = size() - 1; commit >= 0; --commit) {
      if (Has(std::stoi(first), commit) && Has(std::stoi(second), commit)) return Id(commit);
    }
    return std::nullopt;
  }
  bool IsShallow() override { return shallow; }

  [[nodiscard]] Slowdown Between(int base, int head) const {
    double size = 0;
    for (const auto& [commit, added] : adds) size += added * (int{Has(head, commit)} - int{Has(base, commit)});
    return {size, size - 0.005, size + 0.005, size > 0.03};
  }

  SearchResult Search(int good, int bad) {
    steps.clear();
    const auto ask = [&](const Question& question) -> Answer {
      for (const CommitId& side : {question.base, question.head}) {
        if (broken.contains(std::stoi(side))) return {.at_fault = side, .reason = "broken"};
      }
      Slowdown slowdown = Between(std::stoi(question.base), std::stoi(question.head));
      distort(question, slowdown);
      return {slowdown};
    };
    const auto note = [&](const BisectStep& step) { steps.push_back(step); };
    return SearchHistory(*this, {ask, note}, Id(good), Id(bad), Between(good, bad));
  }

  std::map<int, double> adds;
  std::set<int> broken;
  bool shallow = false;
  std::function<void(const Question&, Slowdown&)> distort = [](const Question&, Slowdown&) {};
  std::vector<BisectStep> steps;

 private:
  std::vector<std::vector<int>> parents_{{}};
  std::vector<std::set<int>> ancestors_{{0}};
};

// Branches fork anywhere and merge each other, at times three at once. The last commit has them all.
int GrowAtRandom(MadeUpHistory& history, std::mt19937& random) {
  std::vector<int> tips{0};
  for (auto left = 5 + random() % 40; left > 0; --left) {
    const std::size_t branch = random() % tips.size();
    std::vector<int> parents{tips[branch]};
    while (random() % 4 == 0) {
      const int other = tips[random() % tips.size()];
      if (std::ranges::count(parents, other) == 0) parents.push_back(other);
    }
    tips[branch] = history.Add(parents);
    if (random() % 5 == 0) tips.push_back(history.Add({static_cast<int>(random() % history.size())}));
  }
  int last = tips[0];
  for (const int tip : tips) last = history.Has(last, tip) ? last : history.Add({last, tip});
  return last;
}

TEST_CASE("every commit of a line is found, in as many steps as halving takes and one to confirm it") {
  MadeUpHistory history;
  history.Extend(0, 32);
  for (int guilty = 1; guilty <= 32; ++guilty) {
    history.adds = {{guilty, 0.1}};
    const SearchResult result = history.Search(0, 32);
    CHECK((result.outcome == Outcome::kFound && result.rest.empty()));
    CHECK(result.candidates == Commits{history.Id(guilty)});
    REQUIRE(history.steps.size() == 6);
    CHECK(history.steps.back().against == history.Id(guilty - 1));
  }
}

TEST_CASE("in any graph the guilty commit is found, or is among the candidates that broken commits leave") {
  for (unsigned seed = 0; seed < 400; ++seed) {
    INFO("seed " << seed);
    std::mt19937 random(seed);
    MadeUpHistory history;
    const int bad = GrowAtRandom(history, random);
    const int guilty = 1 + static_cast<int>(random() % bad);
    int good = static_cast<int>(random() % bad);
    if (history.Has(good, guilty)) good = 0;
    history.adds = {{guilty, 0.1}};
    for (int commit = 0; seed % 2 == 1 && commit < bad; ++commit) {
      if (commit != good && random() % 6 == 0) history.broken.insert(commit);
    }
    const SearchResult result = history.Search(good, bad);
    CHECK(std::ranges::count(result.candidates, history.Id(guilty)) == 1);
    CHECK(result.outcome == (result.candidates.size() == 1 ? Outcome::kFound : Outcome::kSeveral));
    if (history.broken.empty()) CHECK(result.outcome == Outcome::kFound);
  }
}

TEST_CASE("steps that go wrong never lead to a wrong commit, and are mostly made good") {
  int found = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    INFO("seed " << seed);
    std::mt19937 random(seed);
    MadeUpHistory history;
    const int bad = GrowAtRandom(history, random);
    const int guilty = 1 + static_cast<int>(random() % bad);
    history.adds = {{guilty, 0.1}};
    history.distort = [&](const Question& question, Slowdown& slowdown) {
      if (question.purpose == Purpose::kHalving && random() % 5 == 0) slowdown.size = 0.1 - slowdown.size;
    };
    const SearchResult result = history.Search(0, bad);
    CHECK((result.candidates.empty() || result.candidates == Commits{history.Id(guilty)}));
    found += result.outcome == Outcome::kFound ? 1 : 0;
  }
  CHECK(found >= 270);
}

TEST_CASE("an old branch is not taken for slow because it lacks a speed-up of the good commit") {
  MadeUpHistory history;
  const int old_branch = history.Extend(0, 20);
  const int good = history.Add({0});
  const int guilty = history.Add({history.Add({good, old_branch})});
  history.adds = {{good, -0.5}, {guilty, 0.1}};
  CHECK(history.Search(good, history.Extend(guilty, 2)).candidates == Commits{history.Id(guilty)});
}

TEST_CASE("a merge is named only once its branch has been cleared") {
  MadeUpHistory history;
  const int tip = history.Extend(0, 3);
  const int merge = history.Add({history.Extend(0, 2), tip});
  history.adds = {{merge, 0.1}};
  CHECK(history.Search(0, merge).candidates == Commits{history.Id(merge)});

  history.broken = {tip};
  CHECK(history.Search(0, merge).candidates == Commits{history.Id(tip), history.Id(merge)});

  history.broken = {};
  history.distort = [](const Question& question, Slowdown& slowdown) {
    if (question.purpose == Purpose::kBranch) slowdown.high = 0.08;
  };
  const SearchResult result = history.Search(0, merge);
  CHECK((result.outcome == Outcome::kNoisy && result.candidates.empty()));
  CHECK(result.merges == Commits{history.Id(merge)});
}

TEST_CASE("a branch is blamed only if it explains most of its merge") {
  MadeUpHistory history;
  const int tip = history.Extend(0, 3);
  const int merge = history.Add({history.Extend(0, 2), tip});
  history.adds = {{2, 0.06}, {merge, 0.14}};
  CHECK(history.Search(0, merge).candidates == Commits{history.Id(merge)});

  // The branch forked when the program took ten times as long.
  history.adds = {{2, 0.4}};
  history.distort = [&](const Question& question, Slowdown& slowdown) {
    slowdown.judgement.after = slowdown.size;
    if (std::stoi(question.head) > tip) return;
    for (double* ratio : {&slowdown.size, &slowdown.low, &slowdown.high}) *ratio /= 10;
  };
  CHECK(history.Search(0, merge).candidates == Commits{"2"});
}

TEST_CASE("a long broken branch costs few builds") {
  MadeUpHistory history;
  const int tip = history.Extend(0, 200);
  const int good = history.Add({0});
  const int merge = history.Add({good, tip});
  for (int commit = 0; commit <= tip; ++commit) history.broken.insert(commit);
  history.adds = {{merge, 0.1}};
  CHECK(history.Search(good, merge).outcome == Outcome::kSeveral);
  CHECK(history.steps.size() <= 20);
}

TEST_CASE("the commit that mends a skipping of the work is not blamed for an earlier slowdown") {
  MadeUpHistory history;
  history.Extend(0, 16);
  for (int guilty = 1; guilty < 6; ++guilty) {
    history.adds = {{guilty, 0.1}, {6, -3}, {11, 3}};
    CHECK(history.Search(0, 16).candidates == Commits{history.Id(guilty)});
  }
}

TEST_CASE("a branch with no common ancestor is another program, unless the clone is shallow") {
  MadeUpHistory history;
  const int merge = history.Add({0, history.Add({})});
  history.adds = {{merge, 0.1}};
  CHECK(history.Search(0, merge).outcome == Outcome::kFound);
  history.shallow = true;
  CHECK(history.Search(0, merge).outcome == Outcome::kCutOff);
}

TEST_CASE("of two slow commits the larger is named, with the range of the other; a creep names none") {
  MadeUpHistory history;
  history.Extend(0, 20);
  history.adds = {{5, 0.04}, {14, 0.06}};
  SearchResult result = history.Search(0, 20);
  CHECK(result.candidates == Commits{"14"});
  CHECK(result.share.value_or(0) == Approx(0.6));
  CHECK(result.rest == std::vector<SearchResult::Range>{{"0", "13"}});

  for (int commit = 1; commit <= 20; ++commit) history.adds[commit] = 0.04;
  result = history.Search(0, 20);
  CHECK((result.outcome == Outcome::kSpread && result.candidates.empty()));
}

TEST_CASE("of two commits that add alike, one is found however noise divides the commits between them") {
  MadeUpHistory history;
  history.Extend(0, 64);
  history.adds = {{9, 0.05}, {55, 0.05}};
  std::mt19937 random(1);
  history.distort = [&](const Question&, Slowdown& slowdown) { slowdown.size += random() % 2 == 0 ? 0.004 : -0.004; };
  for (int trial = 0; trial < 100; ++trial) {
    const SearchResult result = history.Search(0, 64);
    CHECK((result.candidates == Commits{"9"} || result.candidates == Commits{"55"}));
    CHECK(result.rest.size() == 1);
  }
}

TEST_CASE("a good commit on another branch leads to the bad commit's own, or to the news that it has a speed-up") {
  MadeUpHistory history;
  const int bad = history.Extend(0, 6);
  const int good = history.Extend(0, 2);
  history.adds = {{4, 0.1}};
  CHECK(history.Search(good, bad).candidates == Commits{"4"});
  history.adds = {{good, -0.1}};
  CHECK(history.Search(good, bad).outcome == Outcome::kGoodIsFaster);
  history.broken = {0};
  CHECK(history.Search(good, bad).outcome == Outcome::kUntestable);
}

TEST_CASE("a good commit that stops working ends the search with no commit named") {
  MadeUpHistory history;
  history.Extend(0, 16);
  history.adds = {{5, 0.1}};
  history.distort = [&](const Question&, Slowdown&) { history.broken = {0}; };
  const SearchResult result = history.Search(0, 16);
  CHECK((result.outcome == Outcome::kUnreliable && result.candidates.empty()));
}

TEST_CASE("a long broken stretch that does not hold the answer costs few builds") {
  MadeUpHistory history;
  history.Extend(0, 200);
  for (int commit = 60; commit < 140; ++commit) history.broken.insert(commit);
  history.adds = {{170, 0.1}};
  CHECK(history.Search(0, 200).candidates == Commits{"170"});
  CHECK(history.steps.size() <= 12);
}

TEST_CASE("runs go on until the interval is on one side of the middle, or narrow") {
  const Question halving{Purpose::kHalving, "a", "b", 0.1, 0.05};
  CHECK(halving.IsAnsweredBy({0.01, -0.02, 0.04}, false));
  CHECK(!halving.IsAnsweredBy({0.03, 0, 0.06}, true));
  CHECK(halving.IsAnsweredBy({0.05, 0.04, 0.06}, false));
  CHECK(!Question{Purpose::kRecheck, "a", "b", 0.1, 0.05}.IsAnsweredBy({0.01, -0.02, 0.04}, false));
  // The gate would pass this, since it rules out 10%; but it may still be the commit.
  CHECK(!Question{Purpose::kConfirm, "a", "b", 0.1}.IsAnsweredBy({0.025, -0.01, 0.06}, true));
}

}  // namespace
}  // namespace ludus::trace
