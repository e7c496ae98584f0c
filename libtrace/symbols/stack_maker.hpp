#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>

#include "libtrace/symbols/module.hpp"

namespace ludus::trace::stacks {

// Makes a trace's stacks of places that have been named.
class StackMaker {
 public:
  StackMaker(Trace& trace, Run& run) : trace_(trace), run_(run) {}

  // Turns the place's calls into its frames.
  void MakeFrames(Place& place);
  // Lists a module's first problem as unavailable in the run. An empty one is none.
  void NoteProblem(const Module& module, std::string_view problem);
  // `places` go from the innermost out, and have their frames.
  StackId StackOf(std::span<Place* const> places, Unwound ending);

 private:
  Trace& trace_;
  Run& run_;
  std::set<std::string> troubled_modules_;
};

}  // namespace ludus::trace::stacks
