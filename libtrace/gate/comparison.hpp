#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libtrace/gate/functions.hpp"
#include "libtrace/gate/metric_table.hpp"
#include "libtrace/gate/rules.hpp"

// The gate: decides whether the head got slower than the base. man/ludus-prof-gate.7.md explains the rule, and
// man/ludus-prof-glossary.7.md defines the terms. A Measurer first reduces each run to its figures. Compare then takes
// these steps:
//
//   MetricTable   lists every metric, with its value in each run
//   SetPolicies   decides whether each metric is required, advisory or only reported, and applies the user's rules
//   WeighAndPool  works out how large a change must be to matter, and adds up the small parts into a pool
//   RaiseDoubts   marks the metrics that cannot be trusted, as when the sides ran on different machines
//   CheckBudgets  checks the head against the user's fixed limits
//   Judge         gives each metric its estimate, interval and verdict
//   Blame         picks the spans or functions that are responsible for a regression

namespace ludus::trace {

// One cause of a regression.
struct Finding {
  enum class Kind : std::uint8_t { kSpan, kGpuPass, kBroad, kMetric, kFunction, kBenchmark };
  enum class Cause : std::uint8_t { kUnknown, kEachCall, kMoreCalls, kBoth, kNew, kWaiting };

  Kind kind = Kind::kMetric;
  std::string name;
  std::string path;
  std::uint32_t metric = 0;          // The evidence.
  std::optional<double> added_ns{};  // In a frame, or without frames in a run.
  Cause cause = Cause::kUnknown;
  std::uint32_t calls = Metric::kNone;           // The metric of its call count.
  std::vector<std::string> members{};            // Of a broad slowdown.
  std::optional<CallTree::Call> source{};        // Of a function.
  std::optional<CallTree::Call> own_function{};  // Under which most of the gain lies, if that is in a library.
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
  bool by_pairs = false;  // Judged pair by pair, which needs enough of them.
  std::uint32_t looks = 1;
  std::size_t base_runs = 0;
  std::size_t head_runs = 0;
  bool self_check = false;            // Both sides are the same command.
  std::uint32_t net = Metric::kNone;  // The metric that stands for the time in all.
  std::string head_failure{};         // How the head failed, or what it lacks that the base gates.
  std::vector<Finding> findings{};    // Worst first.
  std::vector<BudgetCheck> budgets{};
  std::vector<FunctionGain> functions{};   // Only of a regression.
  std::vector<FunctionGain> allocators{};  // In bytes; only if the heap regressed, or broke a budget.
  std::vector<FunctionGain> holders{};     // The same for the bytes held at the peak, which a new leak raises.
  std::vector<std::string> warnings{};
  std::vector<Unavailable> unavailable{};
  std::vector<std::string> unasked{};     // Names in `unavailable` that the user did not ask for.
  std::array<std::string, 2> sides{};     // The base and the head, as the user named them.
  std::array<std::string, 2> commands{};  // That they ran, where that is known.
};

// Captures that one experiment saved are compared in pairs, even without `interleaved`. Throws Error if the sides have
// nothing in common, or if a budget matches no metric or has the wrong unit.
Comparison Compare(const Capture& base, const Capture& head, const Rules& rules, bool interleaved);

enum class Evidence {
  kNone,
  kMarginal,  // The interval reaches below the threshold, so more runs may show that the change is under it.
  kClear,     // Still small enough to come of a spell in which the machine favoured one side.
  kDecisive,
};
// The strongest among the metrics that regressed.
Evidence EvidenceOfRegression(const Comparison& comparison);
// Whether more runs could change the verdict, or find a larger cause of a regression.
bool WantsMoreRuns(const Comparison& comparison);

// The steps of Compare that have files of their own, in order.
void SetPolicies(Comparison& comparison, const Capture& base, const Capture& head, const Rules& rules);
void WeighAndPool(Comparison& comparison);
// Throws Error if a run crashed.
void RaiseDoubts(Comparison& comparison, const Capture& base, const Capture& head, const Rules& rules);
std::vector<BudgetCheck> CheckBudgets(const MetricTable& table, const std::vector<Budget>& budgets, Design design);
void Judge(Comparison& comparison);
std::vector<Finding> Blame(const MetricTable& table);

}  // namespace ludus::trace
