#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libtrace/gate/function_gains.hpp"
#include "libtrace/gate/metric_table.hpp"
#include "libtrace/gate/rules.hpp"

namespace ludus::trace {

// One cause of a regression.
struct Finding {
  enum class Kind : std::uint8_t { kSpan, kGpuPass, kBroad, kMetric };
  enum class Cause : std::uint8_t { kUnknown, kEachCall, kMoreCalls, kBoth, kNewSpan };

  Kind kind = Kind::kMetric;
  std::string name;
  std::string path;
  std::uint32_t metric = 0;          // The evidence.
  std::optional<double> added_ns{};  // In a frame, or without frames in a run.
  Cause cause = Cause::kUnknown;
  std::uint32_t calls = Metric::kNone;  // The metric of its call count.
  std::vector<std::string> members{};   // Of a broad slowdown; its evidence is that of the middle one.
};

struct BudgetCheck {
  std::string origin;
  std::uint32_t metric = 0;
  Number value;
  Number limit;
  bool is_ceiling = true;
  Verdict verdict = Verdict::kUnchanged;
  std::string reason{};  // Why it is inconclusive.
};

// The gate's answer, as plain data for reports to lay out.
struct Comparison {
  MetricTable table;
  Verdict verdict = Verdict::kUnchanged;
  Design design = Design::kUnpaired;
  bool by_pairs = false;  // Judged by the paired rule, which needs enough of them.
  std::uint32_t looks = 1;
  std::size_t base_runs = 0;
  std::size_t head_runs = 0;
  bool self_check = false;          // Both sides are the same command.
  std::vector<Finding> findings{};  // Worst first.
  std::vector<BudgetCheck> budgets{};
  // Each side's stack samples, summed over its runs; only a root unless both have some, taken alike.
  CallTree base_calls{};
  CallTree head_calls{};
  std::vector<FunctionGain> functions{};  // Only of a regression.
  std::vector<std::string> warnings{};
  std::vector<Unavailable> unavailable{};
  std::array<std::string, 2> sides{};  // The base and the head, as the user named them.
};

// Captures of one experiment are paired without being told. Throws Error where there is nothing to compare, or a budget
// does not fit what there is.
Comparison Compare(const Capture& base, const Capture& head, const Rules& rules, bool run_in_turns);

// The steps of Compare that have files of their own.
std::vector<Finding> Attribute(const MetricTable& table);
std::vector<BudgetCheck> CheckBudgets(const MetricTable& table, const std::vector<Budget>& budgets, Design design);

}  // namespace ludus::trace
