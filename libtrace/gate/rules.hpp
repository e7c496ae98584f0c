#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libtrace/gate/metric.hpp"

namespace ludus::trace {

// Which metrics a rule or a budget is about.
struct Selector {
  std::string match = "*";  // A glob, on the name or a span's path.
  std::string kind{};       // A kind, "span" or "gpu" for all of theirs, or empty for any.
  std::string origin{};     // "FILE:LINE", for messages.

  [[nodiscard]] bool Selects(const Metric& metric) const;
  // Whether it is a span's counter, and the span itself matches.
  [[nodiscard]] bool SelectsSpanOf(const Metric& metric) const;
};

struct Rule {
  Selector selector{};
  std::optional<double> threshold{}, floor{}, tolerance{};
  std::optional<Direction> direction{};
  std::optional<bool> ignore{}, exact{};
  std::optional<MinEffect> min_effect{};
};

// A limit on the head, whatever the base.
struct Budget {
  struct Bound {
    Number amount;
    std::string unit;  // "ns", "bytes", or empty for a bare number.
  };

  Selector selector;
  std::optional<Bound> most{}, least{};
};

struct Rules {
  std::vector<Rule> rules{};  // A later one overrides an earlier one.
  std::vector<Budget> budgets{};
  bool by_path = false;  // Each call path of a span is a part of its own.
  bool exact_only = false;
  int expected_status = 0;  // Of a run that has not failed.
};

// These throw Error, for a file with its line.
Rules ReadRules(const std::string& path);
// "5%" or "5" as 0.05.
double ParsePercentage(std::string_view text);
// "PERCENT" or "TIME".
MinEffect ParseMinEffect(std::string_view text);
// "PERCENT" or "GLOB=PERCENT".
Rule ParseThreshold(std::string_view text);

}  // namespace ludus::trace
