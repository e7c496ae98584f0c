#pragma once

#include <span>
#include <vector>

#include "libtrace/transform/alignment.hpp"

// How the one run of a merge keeps the descriptions of the runs that it was made of.

namespace ludus::trace {

// Everything but the clock, which Align sets.
void DescribeMerge(std::span<const MergePart> parts, Run& merged);

struct MergedInput {
  std::string origin;
  Run run;  // Its description alone.
};

// What a run was merged from, through any merges of merges; nothing if it is no merge.
std::vector<MergedInput> InputsOf(const Run& run);

// The recorded programs that a run stands for: itself, those that were merged into it, or none.
std::vector<Run> RecordingsIn(const Run& run);

}  // namespace ludus::trace
