#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libtrace/gate/division.hpp"

// What the gate makes of stack samples.

namespace ludus::trace {

struct MetricTable;

// Templates and inline functions of a library are compiled into their callers, and which of them gets a sample changes
// with every build. So they count as part of the caller.
CallTree WithoutHeaderCode(const CallTree& tree);

// What a run keeps of its stack samples: their tree by name, in bounded memory, with each function's heaviest line. A
// path that is too light to keep is cut down to CallPaths::kOther and its innermost function, so that no function loses
// a sample of its own.
CallTree CallsToKeep(const CallTree& samples);

bool HasSamples(const Capture& capture);
// Whether every run's stacks were sampled in one way, so that a function's samples can be set side by side.
bool SampledAlike(const Capture& base, const Capture& head);

// Samples that were only counted become time, where their frequency is known.
struct SampleUnit {
  std::string name;
  double factor = 1;
};
SampleUnit UnitOfSamples(const RunMetrics& metrics);

// The function of the user's own under which most of a part's gain lies; with Metric::kNone, most of all the gain.
std::optional<CallTree::Call> NearestOwnFunction(const Division& functions, std::uint32_t part);

struct FunctionGain {
  CallTree::Call function;
  // The weight of its own samples in a run, on average.
  double base_weight = 0;
  double head_weight = 0;
  std::vector<std::string> callers{};  // Those under which most of the gain lies, from the nearest out.

  [[nodiscard]] double Gained() const { return head_weight - base_weight; }
};

// The functions whose interval shows a material gain, whether or not they regressed; most first.
std::vector<FunctionGain> FunctionGains(const MetricTable& table);

}  // namespace ludus::trace
