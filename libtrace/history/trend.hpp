#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libtrace/history/change.hpp"

// Finds where a history of captures got slower. man/ludus-prof-trend.1.md explains the rule. The parts are:
//
//   history       reduces each capture to one value of each metric
//   peers         estimates the machine's speed in each capture, from how all its timings moved together
//   spells        learns how much the machine's slow spells add to one metric
//   curve         puts one metric's values on the scale on which they are judged
//   segmentation  divides those values into flat and sloping segments
//   detector      decides which of the changes are steps or creeps
//   lasting       looks for signs that a change did not last
//   explanation   sets aside the changes that the machine may have caused, and joins those with one cause

namespace ludus::trace {

// Of Trend::pace.
inline constexpr const char* kPaceUnit = "times the usual";

// A lasting change in how the captures describe their machine or their recording.
struct NewCondition {
  std::uint32_t index;  // The first point that has it.
  bool of_machine;
  std::string key;
  std::string before, after;
};

// A metric that the first points lack, or the last.
struct Presence {
  const Series* series;
  std::uint32_t index;  // The first point that has it, or the first that no longer does.
  bool appeared;
};

// What a history shows, as plain data for reports to lay out. It points into the history.
struct Trend {
  const History* history;
  std::vector<Change> steps{};  // Worst first, as in the next two.
  std::vector<Change> creeps{};
  std::vector<Change> recent{};
  std::vector<Change> shifts{};  // What may be the machine's doing. Each has a doubt. Those of the pace come first.
  std::vector<NewCondition> conditions{};
  std::vector<Presence> presences{};
  std::vector<std::shared_ptr<const Course>> overview{};  // Of the few metrics that say most.
  std::size_t metrics_judged = 0;
  std::size_t points_used = 0;
  bool too_short = false;                // For a step in some metric.
  std::unique_ptr<const Series> pace{};  // Of the machine, as a multiple of its usual, if the history shows it.
  std::optional<double> spells{};        // The share that a deep spell adds to a timing, if there were spells.

  [[nodiscard]] bool HasWorseStep() const;
};

// With `same_machine`, nothing is put down to the machine.
Trend FindTrend(const History& history, bool same_machine);

// The steps of FindTrend that have files of their own, in order.
std::vector<NewCondition> FindNewConditions(const History& history);
std::vector<Presence> FindPresences(const History& history);
// Raises doubts, drops what is no change of the program's, and joins the changes that are one.
void Explain(std::vector<Change>& changes, const Trend& trend, bool same_machine);

}  // namespace ludus::trace
