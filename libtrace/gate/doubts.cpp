// What makes two captures unfit to compare, in whole or in part.

#include <algorithm>
#include <array>
#include <csignal>
#include <functional>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "libtrace/base/error.hpp"
#include "libtrace/gate/benchmarks.hpp"
#include "libtrace/gate/comparison.hpp"
#include "libtrace/gate/policies.hpp"
#include "libtrace/gate/statistics.hpp"
#include "libtrace/model/missing_names.hpp"
#include "libtrace/model/presents.hpp"
#include "libtrace/model/well_known.hpp"

namespace ludus::trace {
namespace {

using Names = std::set<std::string>;
using Table = std::map<std::string, std::string> Run::*;

// Runs whose lengths differ by more than this share their start-up among too unlike numbers of frames.
constexpr double kUnlikeLengths = 1.1;
// All that a simulated count takes from its machine.
constexpr std::array<std::string_view, 5> kChangeCounts{"compiler", "libc", "cpu_features", "valgrind", "arch"};

bool IsAny(const Metric& /*metric*/) { return true; }
bool IsOfEvents(const Metric& metric) { return metric.kind != MetricKind::kProcess; }
bool IsOfSpans(const Metric& metric) { return IsOfSpan(metric.kind); }
bool IsSummed(const Metric& metric) { return metric.summed; }
bool IsCounted(const Metric& metric) { return metric.IsEvent(); }
bool DependsOnMachine(const Metric& metric) {
  return metric.IsTime() || IsCounted(metric) || metric.kind == MetricKind::kProcess ||
         metric.kind == MetricKind::kFunction;
}

std::map<std::string, Names> ValuesOf(const Capture& capture, Table table) {
  std::map<std::string, Names> values;
  for (const RunMetrics& metrics : capture) {
    for (const auto& [key, value] : metrics.run.*table) values[key].insert(value);
  }
  return values;
}

Names DefectsOf(const Capture& capture) {
  Names codes;
  for (const RunMetrics& metrics : capture) codes.insert(metrics.defects.begin(), metrics.defects.end());
  return codes;
}

bool HasWeightIn(const CallTree& tree, std::string_view module) {
  double weight = 0;
  std::vector<bool> is_within(tree.nodes.size());
  for (std::uint32_t node = 1; node < tree.nodes.size(); ++node) {
    is_within[node] = is_within[tree.nodes[node].parent] || tree.CallOf(node).module == module;
    if (is_within[node]) weight += static_cast<double>(tree.nodes[node].self);
  }
  return weight > MinEffect{}.share * static_cast<double>(tree.Total());
}

class DoubtFinder {
 public:
  DoubtFinder(Comparison& comparison, const Capture& base, const Capture& head, const Rules& rules)
      : comparison_(comparison), table_(comparison.table), base_(base), head_(head), rules_(rules) {}

  void CheckAll() {
    CheckSide("base", base_, head_);
    CheckSide("head", head_, base_);
    CheckMachines();
    CheckSettings();
    CheckNames("base", base_, head_);
    CheckNames("head", head_, base_);
    CheckDuets();
    CheckLengths();
    CheckDomains();
    CheckGaps();
    CheckBenchmarks();
    CheckUnreadHarness();
    CheckOneSided();
  }

 private:
  static void Mark(Metric& metric, unsigned effects, const std::string& reason) {
    if (metric.doubt.effects == 0 || effects == Doubt::kIncomparable) metric.doubt.reason = reason;
    metric.doubt.effects |= effects;
  }

  void Warn(const std::string& reason) {
    std::vector<std::string>& warnings = comparison_.warnings;
    if (std::count(warnings.begin(), warnings.end(), reason) == 0) warnings.push_back(reason);
  }

  void Raise(unsigned effects, const std::function<bool(const Metric&)>& affects, const std::string& reason) {
    // Exact counts are meant to be compared across machines and settings, so what spares them is not worth a warning.
    bool matters = !rules_.exact_only;
    for (Metric& metric : table_.metrics) {
      if (!affects(metric)) continue;
      Mark(metric, effects, reason);
      matters |= metric.Gated();
    }
    if (matters) Warn(reason);
  }

  // The first reason stands, since the later ones tend to follow from it.
  void NoteFailure(const Capture& capture, const std::string& reason) {
    if (&capture == &head_ && comparison_.head_failure.empty()) comparison_.head_failure = reason;
  }

  // Unlike a difference between the sides, damage to the head bears on its budgets too.
  void RaiseDamage(const Capture& capture, const std::function<bool(const Metric&)>& affects,
                   const std::string& reason) {
    Raise(Doubt::kIncomparable, affects, reason);
    for (Metric& metric : table_.metrics) {
      if (&capture != &head_ || !affects(metric)) continue;
      metric.head_damage = reason;
      // With these, what is lost is the very thing that is gated.
      if ((rules_.exact_only || table_.has_benchmarks || table_.simulated) && metric.Gated())
        NoteFailure(capture, reason);
    }
  }

  void CheckSide(std::string_view side, const Capture& capture, const Capture& other) {
    for (std::size_t index = 0; index < capture.size(); ++index) {
      const Run& run = capture[index].run;
      // These are how a recording is stopped.
      const std::int64_t signal = run.signal.value_or(SIGTERM);
      if (signal != SIGTERM && signal != SIGINT && signal != SIGHUP && signal != SIGKILL) {
        throw Error(fmt::format("run {} of the {} crashed with signal {}; only complete runs can be compared",
                                index + 1, side, signal));
      }
      // With the trace that the program was to write gone, little would be left to fail.
      for (const Unavailable& item : run.missing_traces) {
        const std::string reason = fmt::format("the {} lacks {}: {}", side, item.name, item.reason);
        Raise(Doubt::kNoPass, IsAny, reason);
        NoteFailure(capture, reason);
      }
      if (run.exit_code && run.exit_code != rules_.expected_status && !run.pairing) {
        const std::string reason = fmt::format("a run of the {} failed with exit status {}", side, *run.exit_code);
        NoteFailure(capture, reason);
        RaiseDamage(capture, IsAny, reason);
      } else if (run.signal && !other.front().run.signal && !run.pairing) {
        const std::string reason = fmt::format("only the {} was stopped by a signal before its end", side);
        Raise(Doubt::kIncomparable, IsSummed, reason);
        NoteFailure(capture, reason);
      } else if (run.signal && capture[index].frames == 0 && capture[index].spans.empty()) {
        Raise(table_.simulated ? Doubt::kIncomparable : Doubt::kNoPass, IsAny,
              "the runs were stopped before their end, and have no frames or spans to show how far they got");
      }
    }
    const Names shared = DefectsOf(other);
    for (const std::string& code : DefectsOf(capture)) {
      const std::string reason = code == CodeOf(Defect::kLoss)
                                     ? fmt::format("the {} has dropped events ({})", side, code)
                                     : fmt::format("the {} has defects ({})", side, code);
      if (HarmOf(code) == Harm::kNone) {
        Warn(reason + ", which cost no measurement");
      } else if (HarmOf(code) == Harm::kEventsLost) {
        RaiseDamage(capture, IsOfEvents, reason);
      } else if (shared.contains(code)) {  // Usual at the edges of a capture of a running program.
        Warn(reason + ", as the other side has");
      } else {
        Raise(Doubt::kNoPass, IsOfSpans, reason);
      }
    }
  }

  void CheckMachines() {
    const std::map<std::string, Names> base = ValuesOf(base_, &Run::machine);
    const std::map<std::string, Names> head = ValuesOf(head_, &Run::machine);
    for (const auto& [key, values] : base) {
      const auto others = head.find(key);
      if (others == head.end() || (values == others->second && values.size() == 1)) continue;
      const std::string difference =
          fmt::format("{}: {} against {}", key, fmt::join(values, ", "), fmt::join(others->second, ", "));
      if (!table_.simulated) {
        Raise(Doubt::kIncomparable, DependsOnMachine,
              fmt::format("the captures come from different machines ({})", difference));
      } else if (std::ranges::count(kChangeCounts, key) > 0) {
        // The verdict stands. Otherwise an upgrade would switch the gate off until someone noticed.
        Warn(
            fmt::format("the sides differ in more than their source ({}), which also changes instruction counts; if "
                        "that was not meant, record the base again",
                        difference));
      }
    }
  }

  void CheckSettings() {
    std::map<std::string, Names> base = ValuesOf(base_, &Run::settings);
    std::map<std::string, Names> head = ValuesOf(head_, &Run::settings);
    if (base.empty() || head.empty()) return;
    for (const auto& [key, values] : head) base.try_emplace(key);
    const auto shown = [](const Names& values) {
      return values.empty() ? "none" : fmt::format("{}", fmt::join(values, " or "));
    };
    const auto is_lone_event = [](const Metric& metric) {
      return metric.kind == MetricKind::kEvent && !metric.OnBothSides();
    };
    for (const auto& [key, values] : base) {
      if (values == head[key]) continue;
      const std::string difference = fmt::format("{} against {}", shown(values), shown(head[key]));
      if (key == "events") {
        if (std::any_of(table_.metrics.begin(), table_.metrics.end(), is_lone_event))
          Raise(Doubt::kIncomparable, is_lone_event,
                fmt::format("the captures count different events ({})", difference));
      } else if (key == "kernel") {
        Raise(Doubt::kIncomparable, IsCounted, fmt::format("only one capture counts the kernel ({})", difference));
      } else {
        Raise(
            Doubt::kIncomparable, [](const Metric& metric) { return metric.IsTime() || IsCounted(metric); },
            fmt::format("the captures were recorded with different settings ({}: {})", key, difference));
      }
    }
  }

  // Code that has its names on one side only looks like new work, and so does all that it calls.
  void CheckNames(std::string_view side, const Capture& capture, const Capture& other) {
    const auto is_of_some_functions = [](const Metric& metric) {
      return metric.kind == MetricKind::kFunction && metric.role != MetricRole::kTotal;
    };
    for (const RunMetrics& metrics : capture) {
      for (const Unavailable& item : metrics.run.unavailable) {
        const std::optional<std::string_view> module = ModuleLackingNames(item);
        // A runtime leaves out a little of its code, by chance.
        if (!module || module == "[jit]" || !HasWeightIn(metrics.calls, *module)) continue;
        const auto lacks_it = [&](const RunMetrics& its) { return std::ranges::count(its.run.unavailable, item) > 0; };
        if (std::ranges::any_of(other, lacks_it)) continue;
        return Raise(Doubt::kIncomparable, is_of_some_functions,
                     fmt::format("the {} lacks {}, so the functions of the sides cannot be matched", side, item.name));
      }
    }
  }

  void CheckDuets() {
    const auto in_duet = [](const Run& run) { return run.pairing && run.pairing->design == Design::kDuet; };
    if (in_duet(base_.front().run) != in_duet(head_.front().run))
      Raise(Doubt::kIncomparable, &Metric::IsTime, "only one of the captures was run in a duet");
    if (comparison_.design != Design::kDuet) return;
    // While one side sleeps, the other has the CPU to itself, and its wall times fall.
    for (Metric& metric : table_.metrics) {
      if (metric.waiting && !IsOfBenchmark(metric.kind)) metric.doubt.effects |= Doubt::kNoImprovement;
    }
  }

  void CheckLengths() {
    const auto base = static_cast<double>(table_.base_frames);
    const auto head = static_cast<double>(table_.head_frames);
    if (base <= head * kUnlikeLengths && head <= base * kUnlikeLengths) return;
    const std::string lengths = fmt::format("the base has {} frames a run and the head {}", base, head);
    // What a run does only once weighs more on each frame of the shorter one.
    Raise(head < base ? Doubt::kNoRegression : Doubt::kNoImprovement, IsSummed,
          lengths + "; sums are scaled to the base's");
    if (head < base && rules_.exact_only) NoteFailure(head_, lengths);
  }

  void CheckDomains() {
    for (const Metric& validity : table_.metrics) {
      const std::string_view domain = DomainOf(validity);
      const auto is_invalid = [](Number value) { return value.Approximate() != 0; };
      if (domain.empty() || !IsValiditySeries(validity.name) ||
          (std::none_of(validity.base.begin(), validity.base.end(), is_invalid) &&
           std::none_of(validity.head.begin(), validity.head.end(), is_invalid))) {
        continue;
      }
      RaiseDamage(
          std::any_of(validity.head.begin(), validity.head.end(), is_invalid) ? head_ : base_,
          [&](const Metric& metric) { return DomainOf(metric) == domain; },
          fmt::format("the accounting of {} became invalid", domain));
    }
  }

  void CheckGaps() {
    const auto has_gaps = [&](const Metric& metric) {
      // A folder may hold a file for each of several harnesses.
      return !table_.has_benchmarks && metric.OnBothSides() &&
             (metric.base.size() < base_.size() || metric.head.size() < head_.size());
    };
    if (std::any_of(table_.metrics.begin(), table_.metrics.end(), [&](const Metric& metric) {
          return metric.policy.standing == Standing::kRequired && has_gaps(metric);
        })) {
      Raise(Doubt::kIncomparable, has_gaps, "some metrics are missing from some of the runs");
    }
    if (table_.strays == Metric::kNone) return;
    const auto is_stray = [&](const Metric& metric) { return metric.part == table_.strays; };
    if (!table_.shares_spans) return Raise(Doubt::kIncomparable, is_stray, "the captures have no span in common");
    for (Metric& metric : table_.metrics) {
      if (is_stray(metric)) {
        Mark(metric, Doubt::kNoRegression | Doubt::kNoImprovement,
             "the head has outermost spans that the base lacks, which may be new work or only newly marked");
      }
    }
  }

  // A benchmark that fails may well look quicker. One that fails on both sides is no news.
  void CheckBenchmarks() {
    const std::array lacks{FailedBenchmarks(base_), FailedBenchmarks(head_)};
    bool any_shared = false;
    for (Metric& metric : table_.metrics) {
      if (!IsOfBenchmark(metric.kind)) continue;
      any_shared |= metric.OnBothSides();
      const bool in_head = lacks[1].contains(metric.name);
      if (in_head == lacks[0].contains(metric.name) || metric.base.empty() || !metric.Gated()) continue;
      const std::string reason =
          fmt::format("the {}'s benchmark {} has no usable result ({})", in_head ? "head" : "base", metric.name,
                      lacks.at(in_head ? 1 : 0).at(metric.name));
      Mark(metric, Doubt::kIncomparable, reason);
      if (in_head) NoteFailure(head_, reason);
    }
    if (table_.has_benchmarks && !any_shared) NoteFailure(head_, "the sides have no benchmark in common");
  }

  void CheckUnreadHarness() {
    if (table_.has_benchmarks || !RunsHarnessByClock(base_.front())) return;
    const std::string reason =
        "Google Benchmark picks its number of iterations by the clock, so a slower benchmark may do less work";
    // Its source may fix the number, and then a simulation is sound.
    if (table_.simulated) return Warn(reason + "; fix that number, unless the program does");
    Raise(Doubt::kIncomparable, IsAny, reason + "; add --benchmark_out={trace} to both commands");
  }

  // A span, a GPU pass, a benchmark or a function may come or go with the program. Anything else that a pass would rest
  // on may have been zero on the other side, or only not measured.
  void CheckOneSided() {
    const auto has_spans = [](const Capture& capture) { return !capture.front().spans.empty(); };
    if (has_spans(base_) && !has_spans(head_)) NoteFailure(head_, "the head has no spans");
    if (base_.front().run.settings.contains(kHookFramesSetting) && base_.front().frames > 0 &&
        head_.front().frames == 0)
      NoteFailure(head_, "the head has no frames");
    for (Metric& metric : table_.metrics) {
      if (metric.OnBothSides() || !metric.Gated()) continue;
      const bool of_lone_part =
          metric.kind == MetricKind::kGpuWork || IsOfBenchmark(metric.kind) ||
          (metric.role == MetricRole::kPart && (metric.part == Metric::kNone || !table_.parts[metric.part].Shared()));
      const bool is_counter = metric.kind == MetricKind::kCounter || metric.kind == MetricKind::kCounterEnd;
      const bool required = !of_lone_part && metric.policy.standing == Standing::kRequired;
      if (required && !metric.base.empty()) {
        const std::string reason = fmt::format("the head lacks {}, which the base gates",
                                               metric.counter.empty() ? metric.name : metric.counter + " of spans");
        Mark(metric, Doubt::kIncomparable, reason);
        NoteFailure(head_, reason);
      } else if (required && is_counter && metric.policy.direction == Direction::kMoreIsWorse &&
                 Median(metric.head) > 0) {
        Mark(metric, Doubt::kIncomparable, fmt::format("only the head has {}", metric.name));
      } else if (of_lone_part || !metric.IsEvent() || metric.doubt.effects != Doubt::kIncomparable) {
        metric.policy.standing = Standing::kReported;
      }
    }
  }

  Comparison& comparison_;
  MetricTable& table_;
  const Capture& base_;
  const Capture& head_;
  const Rules& rules_;
};

}  // namespace

void RaiseDoubts(Comparison& comparison, const Capture& base, const Capture& head, const Rules& rules) {
  DoubtFinder(comparison, base, head, rules).CheckAll();
}

}  // namespace ludus::trace
