#pragma once

#include <functional>
#include <string>

#include "libtrace/bisect/search/bisection.hpp"
#include "libtrace/experiment/experiment.hpp"

namespace ludus::trace {

struct BisectOptions {
  std::string good, bad;  // As the user named them.
  Program build;
  Program command;
  std::string metric = "*";      // A glob: which of the regressed metrics to follow.
  ExperimentOptions experiment;  // For each comparison, without the programs.
  Rules rules;
};

// What a bisection has to tell while it runs.
struct BisectListener {
  std::function<void(const std::string&)> on_activity;
  // The bisection so far has the details of the step's commits.
  std::function<void(const BisectStep&, const Bisection&)> on_step;
  Warner on_warning;  // Once for each text.
  // Before the failure of the good or the bad commit is thrown, with the end of what the process wrote.
  std::function<void(const std::vector<std::string>& output, const JobOutcome&)> on_failure;
};

// Finds the commit of the current folder's repository that made the command slower. Throws Error, also when it is
// interrupted. As for RunExperiment, no other thread may be running.
Bisection Bisect(const BisectOptions& options, const CaptureFiles& files, const BisectListener& listener);

}  // namespace ludus::trace
