#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libtrace/bisect/search/search.hpp"

namespace ludus::trace {

struct CommitDetails {
  std::string short_id;
  std::string author;
  std::string date;
  std::string subject;

  [[nodiscard]] std::string Title() const { return short_id + " " + subject; }
};

// A bisection's answer, as plain data for reports to lay out.
struct Bisection {
  CommitId good, bad;
  bool bad_is_older = false;          // It is an ancestor of the good commit.
  std::optional<Metric> metric{};     // The one that was followed, as it changed from good to bad.
  std::vector<std::string> others{};  // Other metrics that regressed from good to bad, and not in the commit found.
  SearchResult result{};
  std::vector<BisectStep> steps{};
  // Of the last commit that was to be confirmed, or else of the two ends.
  std::unique_ptr<Comparison> comparison{};
  std::map<CommitId, CommitDetails> details{};  // Of every commit that is named here.
  std::vector<std::string> warnings{};

  [[nodiscard]] bool Found() const { return result.outcome == SearchResult::Outcome::kFound; }
};

}  // namespace ludus::trace
