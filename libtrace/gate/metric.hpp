#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "libtrace/gate/run_metrics.hpp"
#include "libtrace/model/span_counts.hpp"

namespace ludus::trace {

// From best to worst.
enum class Verdict : std::uint8_t { kUnchanged, kImproved, kInconclusive, kRegressed };

std::string_view ToString(Verdict verdict);

enum class Direction : std::uint8_t { kUnknown, kMoreIsWorse, kLessIsWorse };

// How much say a metric has in the verdict.
enum class Standing : std::uint8_t {
  kReported,
  kAdvisory,  // It can regress, but is too noisy for a pass to wait until it is shown to be unchanged.
  kRequired,
};

// Sizes of change are ratios minus one.
struct Policy {
  Direction direction = Direction::kUnknown;
  Standing standing = Standing::kReported;
  double threshold = 0.03;  // A regression's estimate is above this...
  double floor = 0.01;      // ...and all of its interval above this.
  double tolerance = 0.10;  // A pass rules out this much.
  bool threshold_given = false;
  bool repeats = false;  // Known to come out the same in every run.
  bool ignored = false;
};

// Why figures cannot be taken at face value.
struct Doubt {
  enum Effect : unsigned { kNoPass = 1, kNoRegression = 2, kNoImprovement = 4, kIncomparable = 7 };

  unsigned effects = 0;
  std::string reason{};
};

struct Judgement {
  Verdict verdict = Verdict::kInconclusive;
  // Head over base, minus one. Growth from zero has no ratio.
  std::optional<double> change{}, low{}, high{};
  std::optional<double> ruled_out{};   // Worsening by more than this.
  std::optional<double> detectable{};  // A worsening that would be found four times in five.
  std::optional<double> pairs_to_settle{};
  bool exact = false;
  bool negligible = false;  // Even its worst case is too small a part of the whole to matter.
  bool suspicious = false;  // Probably worse, though not proven.
  bool doubted = false;
};

// One quantity, with its value in each run. A side that never measured it has no values.
struct Metric {
  static constexpr std::uint32_t kNone = UINT32_MAX;

  MetricKind kind{};
  std::string name;
  std::string path;     // Of a span.
  std::string counter;  // What a kSpanCounter counts. Its name and path are the span's, a colon and this.
  std::string unit;
  std::uint32_t span = kNone;
  std::vector<Number> base, head;
  std::vector<Number> measured_head;  // Before anything was scaled or added to make the sides comparable.
  std::string head_damage;            // Why those may be too low.
  bool summed = false;                // Grows with the length of the run.
  bool estimated = false;
  bool steady = false;        // As in SpanFigures::steady_calls.
  double weight = 1;          // A value times this is its cost over a run.
  double share = 1;           // Of the base's cost in all metrics like it.
  double head_share = 1;      // The head's cost, over the same whole.
  std::uint64_t samples = 1;  // Within a run: the fewest in any.
  double spread = 0;          // Of those samples: the widest in any.
  // Of a span's typical time: the fastest of those samples over the value, in the run where that is lowest.
  double base_fastest = 1, head_fastest = 1;
  Policy policy;
  Doubt doubt;
  Judgement judgement;

  [[nodiscard]] bool OnBothSides() const { return !base.empty() && !head.empty(); }
  [[nodiscard]] bool IsTime() const { return unit == "ns"; }
  // Counted by the kernel, for the process or for a span.
  [[nodiscard]] bool IsEvent() const {
    return kind == MetricKind::kEvent ||
           (!counter.empty() && counter != kSpanAllocations && counter != kSpanAllocatedBytes);
  }
  [[nodiscard]] bool Gated() const { return policy.standing != Standing::kReported; }
  [[nodiscard]] bool Regressed() const { return Gated() && judgement.verdict == Verdict::kRegressed; }
  // It stands in the way of a pass.
  [[nodiscard]] bool Unsettled() const {
    return Gated() && judgement.verdict == Verdict::kInconclusive &&
           (policy.standing == Standing::kRequired || judgement.suspicious || judgement.doubted);
  }
  [[nodiscard]] const std::string& FullName() const { return span == kNone ? name : path; }
};

}  // namespace ludus::trace
