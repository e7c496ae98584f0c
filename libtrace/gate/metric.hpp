#pragma once

#include <cstdint>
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
  kAdvisory,  // It can regress, but a pass does not rest on it.
  kRequired,
};

// Spans, GPU passes and functions divide a total. Any other metric stands alone, and is its own total.
enum class MetricRole : std::uint8_t { kAlone, kPart, kPool, kTotal };

// The least that a part must add to matter: a share of its total, or for times an amount in a frame or a run.
struct MinEffect {
  double share = 0.004;
  std::optional<double> ns{};

  bool operator==(const MinEffect&) const = default;
};

// Sizes of change are ratios minus one.
struct Limits {
  double threshold = 0.03;  // A regression's estimate is above this.
  double floor = 0.01;      // Noise cannot explain a regression down to this.
  double tolerance = 0.10;  // A pass rules out this much.
  MinEffect min_effect{};
  bool threshold_given = false;
  bool ignored = false;

  bool operator==(const Limits&) const = default;
};

struct Policy {
  Direction direction = Direction::kUnknown;
  Standing standing = Standing::kReported;
  bool exact = false;  // Known to come out the same in every run.
  Limits limits{};
  double material = 0;  // What the minimum effect comes to, in the metric's own unit.
};

// Why figures cannot be taken at face value.
struct Doubt {
  enum Effect : unsigned { kNoPass = 1, kNoRegression = 2, kNoImprovement = 4, kIncomparable = 7 };

  unsigned effects = 0;
  std::string reason{};
};

struct Judgement {
  Verdict verdict = Verdict::kInconclusive;
  // The value on each side, as estimated together with the change, so that the three always agree.
  double before = 0, after = 0;
  // Head over base, minus one, and its confidence interval. Growth from zero has no ratio.
  std::optional<double> change{}, low{}, high{};
  std::optional<double> ruled_out{};   // Worsening by more than this.
  std::optional<double> detectable{};  // A worsening that would be found four times in five.
  double most_added = 0;               // At the bad end of the interval, in the metric's own unit.
  bool exact = false;
  bool probably_worse = false;
  bool doubted = false;
};

// One quantity, with its value in each run. A side that never measured it has no values.
struct Metric {
  static constexpr std::uint32_t kNone = UINT32_MAX;

  MetricKind kind{};
  std::string name{};
  std::string path{};     // Of a span: the heaviest of its call paths.
  std::string counter{};  // What a kSpanCounter counts. Its name and path are the span's, a colon and this.
  std::string unit{};
  MetricRole role = MetricRole::kAlone;
  std::uint32_t part = kNone;  // Of a span or a function.
  std::vector<Number> base{}, head{};
  std::vector<Number> measured_head{};  // Before anything was scaled or added to make the sides comparable.
  std::string head_damage{};            // Why those may be too low.
  double weight = 1;                    // A value times this is its cost over a run.
  double share = 1;                     // Of its total, on the side where it is larger.
  bool summed = false;                  // Grows with the length of the run.
  bool estimated = false;
  bool simulated = false;     // Instructions, counted on a simulated processor.
  bool steady = false;        // As in SpanFigures::steady_calls.
  bool waiting = false;       // A wall time that is well above the CPU time of the same work.
  std::uint64_t samples = 1;  // Frames or calls within a run: the fewest in any.
  double spread = 0;          // Of those samples: the widest in any.
  double sample_weight = 0;   // Of a function: what one stack sample adds.
  Policy policy{};
  Doubt doubt{};
  Judgement judgement{};

  [[nodiscard]] bool OnBothSides() const { return !base.empty() && !head.empty(); }
  [[nodiscard]] bool IsTime() const { return unit == "ns"; }
  [[nodiscard]] bool IsSpanTime() const { return kind < MetricKind::kSpanCalls; }
  [[nodiscard]] bool IsProcess(std::string_view which) const { return kind == MetricKind::kProcess && name == which; }
  // Counted by the kernel, for the process or for a span.
  [[nodiscard]] bool IsEvent() const {
    return kind == MetricKind::kEvent ||
           (!counter.empty() && counter != kSpanAllocations && counter != kSpanAllocatedBytes);
  }
  // Other work on the machine can change it. Memory and page faults vary by a few percent, whatever else runs.
  [[nodiscard]] bool VariesWithLoad() const {
    if (unit == "bytes") return false;
    return IsTime() || kind == MetricKind::kFunction || (IsEvent() && name.find("faults") == std::string::npos);
  }
  // It includes every wait for a CPU, and in a duet the other program's turns.
  [[nodiscard]] bool IsElapsedTime() const {
    return kind == MetricKind::kFrame || kind == MetricKind::kSpanTotal || kind == MetricKind::kBenchmarkWall ||
           IsProcess(kProcessWall) || IsProcess(kTraceDuration);
  }
  // What the head is estimated to add to the cost of a run. It is known once the metric has been judged.
  [[nodiscard]] double AddedToRun() const { return (judgement.after - judgement.before) * weight; }
  [[nodiscard]] bool Gated() const { return policy.standing != Standing::kReported; }
  [[nodiscard]] bool Regressed() const { return Gated() && judgement.verdict == Verdict::kRegressed; }
  [[nodiscard]] bool Improved() const { return Gated() && judgement.verdict == Verdict::kImproved; }
  // It stands in the way of a pass.
  [[nodiscard]] bool Unsettled() const {
    return Gated() && judgement.verdict == Verdict::kInconclusive &&
           (policy.standing == Standing::kRequired || judgement.probably_worse || judgement.doubted);
  }
  // The verdict rests on it. That leaves out a metric which passed only because it is too small to matter.
  [[nodiscard]] bool Decisive() const {
    return Regressed() || Improved() || Unsettled() ||
           (policy.standing == Standing::kRequired && judgement.ruled_out <= policy.limits.tolerance);
  }
  [[nodiscard]] const std::string& FullName() const { return path.empty() ? name : path; }
};

}  // namespace ludus::trace
