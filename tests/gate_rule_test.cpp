// The decision rules, on made-up runs whose truth is known.

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "libtrace/gate/comparison.hpp"
#include "libtrace/gate/statistics.hpp"
#include "libtrace/report/diff_report.hpp"
#include "tests/support/blamed.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"
#include "tests/support/text.hpp"

namespace ludus::test {
namespace {

using trace::Capture;
using trace::Comparison;
using trace::Finding;
using trace::Metric;
using trace::MetricKind;
using trace::RunMetrics;
using trace::Verdict;

constexpr std::uint64_t kFrames = 40;

// A root with twelve children of 100 to 1,200 us a frame. `factor` gives each span's cost in each run.
template <class Factor>
Capture MadeUp(std::size_t runs, Factor factor) {
  Capture capture(runs);
  for (RunMetrics& run : capture) {
    run.frames = kFrames;
    for (std::uint32_t span = 0; span <= 12; ++span) {
      const std::int64_t time = std::llround(1e5 * std::max(span, 1U) * factor(span));
      run.spans.push_back({.name = "s" + std::to_string(span),
                           .parent = span == 0 ? trace::SpanFigures::kRoot : 0,
                           .calls = kFrames,
                           .per_frame = {kFrames, time},
                           .total_ns = time * static_cast<std::int64_t>(kFrames)});
    }
  }
  return capture;
}

TEST_CASE("Student's quantiles match the printed tables") {
  CHECK(std::abs(trace::StudentQuantile(0.05, 9) - 1.8331) < 1e-4);
  CHECK(std::abs(trace::StudentQuantile(0.0005, 4) - 8.6103) < 1e-4);
}

TEST_CASE("a self-check gives what it can detect as a percentage, as a multiple, or as no change at all") {
  const auto [detectable, said] =
      GENERATE(table<double, std::string>({{0.05, "+5.0%"}, {1.5, "2.5 times"}, {1e6, "no change"}}));
  const Capture steady = MadeUp(5, [](std::uint32_t) { return 1.0; });
  Comparison comparison = trace::Compare(steady, steady, {}, false);
  comparison.self_check = true;
  for (Metric& metric : comparison.table.metrics) metric.judgement.detectable = detectable;
  CHECK(Contains(fmt::format("{}", fmt::join(trace::ComparisonDocument(comparison, false).at(0).lines, "\n")),
                 "This machine can detect " + said + " in the median span"));
}

TEST_CASE("between unpaired runs, a small part must add more than the total drifts") {
  const double drift = GENERATE(0.0, 0.05);
  const auto blamed = [&](std::uint32_t slow) {
    const auto factor = [&](std::uint32_t span) { return span == slow ? 2.0 : span % 2 == 0 ? 1 + drift : 1 - drift; };
    return Blamed(trace::Compare(MadeUp(5, [](std::uint32_t) { return 1.0; }), MadeUp(5, factor), {}, false));
  };
  CHECK(blamed(12) == Strings{"s12"});
  CHECK(blamed(2) == (drift == 0 ? Strings{"s2"} : Strings{}));
}

TEST_CASE("between unpaired runs with no spans, the functions show how the machine drifted") {
  const auto sampled = [](int first_samples, int other_samples) {
    RunMetrics run;
    for (std::uint32_t function = 1; function <= 8; ++function) {
      run.calls.calls.push_back({.name = "f" + std::to_string(function)});
      run.calls.nodes.push_back({.call = function, .self = function == 1 ? first_samples : other_samples});
    }
    run.calls.SumUp();
    const auto cpu_ns = static_cast<std::int64_t>(run.calls.Total()) * 1'000'000;
    run.figures.push_back({MetricKind::kProcess, "process.cpu", "ns", trace::Number::Signed(cpu_ns)});
    return Capture(5, run);
  };
  CHECK(trace::Compare(sampled(100, 100), sampled(170, 170), {}, false).verdict == Verdict::kInconclusive);
  CHECK(trace::Compare(sampled(100, 100), sampled(660, 100), {}, false).verdict == Verdict::kRegressed);
}

TEST_CASE("under random noise the paired rule is quiet, and finds the one slow span") {
  std::mt19937 random(5);
  std::lognormal_distribution<double> noise(0, 0.02);
  int alarms = 0;
  int found = 0;
  for (std::uint32_t trial = 0; trial < 100; ++trial) {
    const std::uint32_t slow = 5 + trial % 8;  // A tenth more in a smaller one is not material.
    const auto same = [&](std::uint32_t) { return noise(random); };
    const auto slower = [&](std::uint32_t span) { return noise(random) * (span == slow ? 1.1 : 1); };
    const Capture base = MadeUp(10, same);
    alarms += trace::Compare(base, MadeUp(10, same), {}, true).verdict == Verdict::kRegressed ? 1 : 0;
    found += Blamed(trace::Compare(base, MadeUp(10, slower), {}, true)) == Strings{"s" + std::to_string(slow)} ? 1 : 0;
  }
  CHECK(alarms <= 2);
  CHECK(found >= 95);
}

TEST_CASE("a broad slowdown is one finding, beside any span that stands out") {
  const Capture base = MadeUp(10, [](std::uint32_t) { return 1.0; });
  const Capture head = MadeUp(10, [](std::uint32_t span) { return span == 12 ? 2 : 1.06; });
  const Comparison paired = trace::Compare(base, head, {}, true);
  REQUIRE(Blamed(paired) == Strings{"s12", "broad slowdown"});
  CHECK(paired.findings[1].members.size() >= 4);
  CHECK(std::lround(paired.findings[1].added_ns.value_or(0)) == 402'000);

  // Unpaired, it may as well be the machine.
  const Capture slower = MadeUp(1, [](std::uint32_t) { return 1.3; });
  CHECK(trace::Compare({base[0]}, slower, {}, false).verdict == Verdict::kInconclusive);
  CHECK(trace::Compare(slower, {base[0]}, {}, false).verdict != Verdict::kImproved);
}

// Spans with no parent, each with one call a run of so many nanoseconds.
template <class Time>
Capture Flat(std::size_t runs, std::uint32_t spans, Time time_of) {
  Capture capture(runs);
  for (RunMetrics& run : capture) {
    for (std::uint32_t span = 0; span < spans; ++span) {
      const std::int64_t time = std::llround(time_of(span));
      run.spans.push_back({.name = "s" + std::to_string(span), .calls = 1, .per_call = {1, time}, .total_ns = time});
    }
  }
  return capture;
}

TEST_CASE("a part regresses only if it adds a material share, but small parts are added up") {
  // One span of 50 ms, and a hundred of 0.1 ms of which the first `doubled` take twice as long.
  const auto with = [](std::uint32_t doubled) {
    return Flat(10, 101, [=](std::uint32_t span) { return span == 0 ? 5e7 : span <= doubled ? 2e5 : 1e5; });
  };
  CHECK(trace::Compare(with(0), with(2), {}, true).verdict == Verdict::kUnchanged);
  const Comparison pooled = trace::Compare(with(0), with(10), {}, true);
  CHECK(Blamed(pooled) == Strings{"broad slowdown"});
  CHECK(pooled.table.metrics[pooled.findings.at(0).metric].name == "[small spans]");
  const trace::Rules strict{{{.min_effect = trace::MinEffect{.ns = 5e4}}}};
  CHECK(Blamed(trace::Compare(with(0), with(2), strict, true)) == Strings{"s1", "s2"});
}

TEST_CASE("what a rule excuses in a part does not come back through the total") {
  const Capture base = Flat(10, 3, [](std::uint32_t) { return 1e6; });
  const Capture head = Flat(10, 3, [](std::uint32_t span) { return span == 1 ? 1.4e6 : 1e6; });
  CHECK(Blamed(trace::Compare(base, head, {}, true)) == Strings{"s1"});
  CHECK(trace::Compare(base, head, {{{.selector = {"s1"}, .ignore = true}}}, true).verdict == Verdict::kUnchanged);
  CHECK(trace::Compare(base, head, {{{.selector = {"s1"}, .threshold = 0.5}}}, true).verdict == Verdict::kUnchanged);
}

// Gives each span its wall time as CPU time, and the process the sum of those and `outside_ns`.
Capture WithCpuTimes(Capture capture, std::int64_t outside_ns = 0) {
  for (RunMetrics& run : capture) {
    std::int64_t sum = outside_ns;
    for (trace::SpanFigures& span : run.spans) sum += span.cpu_ns.emplace(span.total_ns);
    run.figures.push_back({MetricKind::kProcess, "process.cpu", "ns", trace::Number::Signed(sum)});
  }
  return capture;
}

TEST_CASE("nor does it come back through the process, which still sees other work") {
  const Capture base = WithCpuTimes(Flat(10, 3, [](std::uint32_t) { return 1e7; }));
  const Capture slower = Flat(10, 3, [](std::uint32_t span) { return span == 1 ? 1.4e7 : 1e7; });
  const trace::Rules ignoring{{{.selector = {"s1"}, .ignore = true}}};
  CHECK(trace::Compare(base, WithCpuTimes(slower), ignoring, true).verdict == Verdict::kUnchanged);
  const Comparison outside = trace::Compare(base, WithCpuTimes(slower, 2'000'000), ignoring, true);
  CHECK(Blamed(outside) == Strings{"process.cpu"});
  CHECK(trace::Headline(outside).starts_with("regressed: 20.0% slower in all"));
}

TEST_CASE("a rule about typical time covers CPU time, unless that was asked for") {
  Capture base = WithCpuTimes(Flat(10, 3, [](std::uint32_t) { return 1e7; }));
  Capture head = WithCpuTimes(Flat(10, 3, [](std::uint32_t span) { return span == 1 ? 1.15e7 : 1e7; }));
  const trace::Rules wider{{{.selector = {"s1", "span_typical"}, .threshold = 0.5}}};
  CHECK(trace::Compare(base, head, wider, true).verdict == Verdict::kUnchanged);
  for (Capture* side : {&base, &head}) {
    for (RunMetrics& run : *side) run.run.settings["per-span"] = "cpu";
  }
  CHECK(Blamed(trace::Compare(base, head, wider, true)) == Strings{"s1"});
}

TEST_CASE("in a duet a span breaks its budget only by its own CPU time") {
  Capture runs = Flat(10, 1, [](std::uint32_t) { return 1e7; });
  for (std::uint32_t pair = 0; pair < runs.size(); ++pair) {
    runs[pair].spans[0].cpu_ns = 5'000'000;
    runs[pair].run.pairing = {.design = trace::Design::kDuet, .experiment = "one", .pair = pair};
  }
  const auto under = [&](std::int64_t limit_ns) {
    trace::Rules rules;
    rules.budgets.push_back({.selector = {"s0"}, .most = {{trace::Number::Signed(limit_ns), "ns"}}});
    return trace::Compare(runs, runs, rules, false).verdict;
  };
  CHECK(under(11'000'000) == Verdict::kUnchanged);
  CHECK(under(5'500'000) == Verdict::kInconclusive);
  CHECK(under(4'000'000) == Verdict::kRegressed);
}

TEST_CASE("exact counts are gated when the head has a frame more, and a much shorter head is incomplete") {
  const auto with = [](std::uint64_t frames, std::uint64_t allocations) {
    Capture capture(1);
    capture[0].frames = frames;
    capture[0].figures = {
        {MetricKind::kCounter, "Memory/heap.AllocationCount", "count", trace::Number::Unsigned(allocations)}};
    return capture;
  };
  trace::Rules exact;
  exact.exact_only = true;
  CHECK(trace::Compare(with(20, 205), with(21, 215), exact, false).verdict == Verdict::kUnchanged);
  CHECK(trace::Compare(with(20, 205), with(21, 230), exact, false).verdict == Verdict::kRegressed);
  CHECK_FALSE(trace::Compare(with(20, 205), with(10, 105), exact, false).head_failure.empty());
}

TEST_CASE("runs go on while a part is probably over the threshold, or a larger one than the cause is unsettled") {
  const Capture base = Flat(10, 2, [](std::uint32_t) { return 1e6; });
  // The second span swings either way about its mean.
  const auto against = [&](double first, double second, double swing) {
    const auto time = [&](std::uint32_t span) { return 1e6 * (span == 0 ? first : second + (swing = -swing)); };
    return trace::Compare(base, Flat(10, 2, time), {}, true);
  };
  CHECK_FALSE(trace::WantsMoreRuns(against(1, 1.01, 0.05)));
  const Comparison probable = against(1, 1.04, 0.05);
  CHECK((probable.verdict == Verdict::kInconclusive && trace::WantsMoreRuns(probable)));
  const Comparison small_cause = against(1.05, 1, 0.3);
  CHECK((small_cause.verdict == Verdict::kRegressed && trace::WantsMoreRuns(small_cause)));
  CHECK_FALSE(trace::WantsMoreRuns(against(2, 1, 0.3)));
}

TEST_CASE("the evidence of a regression is as strong as the bottom of its interval") {
  const auto by = [](double factor, double swing = 0) {
    const Capture head = Flat(10, 1, [&](std::uint32_t) { return 1e6 * (factor + (swing = -swing)); });
    return trace::EvidenceOfRegression(trace::Compare(Flat(10, 1, [](std::uint32_t) { return 1e6; }), head, {}, true));
  };
  CHECK(by(1) == trace::Evidence::kNone);
  CHECK(by(1.035, 0.01) == trace::Evidence::kMarginal);
  CHECK(by(1.05, 0.01) == trace::Evidence::kClear);
  CHECK(by(1.2) == trace::Evidence::kDecisive);
}

TEST_CASE("code from a library's headers counts for the function that it was compiled into") {
  trace::CallTree tree{.unit = trace::CallTree::Unit::kSamples};
  tree.calls = {{},
                {"Find", "game", "/usr/src/game/find.cpp", 7},
                {"std::lower_bound", "game", "/usr/include/c++/12/bits/stl_algo.h", 9},
                {"Less", "game", "/usr/src/game/include/less.hpp", 3},
                {"std::string::find", "libstdc++.so.6", "/usr/include/c++/12/string", 1}};
  tree.nodes = {{}, {0, 1, 10}, {1, 2, 20}, {2, 3, 5}, {2, 4, 1}};
  tree.SumUp();
  const trace::CallTree kept = trace::CallsToKeep(tree);
  std::map<std::string, std::int64_t> self;
  for (const trace::CallTree::Node& node : kept.nodes)
    self[kept.calls[kept.nodes[node.parent].call].name + ">" + kept.calls[node.call].name] =
        static_cast<std::int64_t>(node.self);
  CHECK(self == decltype(self){{">", 0}, {">Find", 30}, {"Find>Less", 5}, {"Find>std::string::find", 1}});
}

TEST_CASE("calls that the machine disturbed are left out, and a hitch that every run has is not") {
  std::mt19937 random(3);
  const auto runs = [&](float slower, float hitch) {
    Capture capture = Flat(10, 1, [](std::uint32_t) { return 0; });
    for (RunMetrics& run : capture) {
      std::vector<float>& calls = run.call_times["s0"].ns;
      for (int call = 0; call < 200; ++call) {
        const float own = 1e4F * slower + (call == 77 ? hitch : 0);
        run.spans[0].total_ns += std::lround(calls.emplace_back(own + (random() % 50 == 0 ? 3e6F : 0)));
      }
    }
    return capture;
  };
  const auto change = [&](float slower, float hitch) {
    const Comparison comparison = trace::Compare(runs(1, 0), runs(slower, hitch), {}, true);
    return comparison.table.Find(MetricKind::kSpanSteady, "s0")->judgement.change.value_or(9);
  };
  CHECK(std::abs(change(1, 0)) < 0.001);
  CHECK(std::abs(change(1.05F, 0) - 0.05) < 0.001);
  CHECK(std::abs(change(1, 4e5F) - 0.2) < 0.05);
}

TEST_CASE("an added wait regresses, unless it only takes up what faster work has left") {
  // Work, and then a span that waits.
  const auto with = [](double work, double wait) {
    Capture capture = Flat(10, 2, [=](std::uint32_t span) { return span == 0 ? work : wait; });
    for (RunMetrics& run : capture) {
      run.spans[0].cpu_ns = run.spans[0].total_ns;
      run.spans[1].cpu_ns = 1000;
    }
    return capture;
  };
  const Comparison slept = trace::Compare(with(8e6, 8e6), with(8e6, 9e6), {}, true);
  REQUIRE(Blamed(slept) == Strings{"s1"});
  CHECK(slept.findings[0].cause == Finding::Cause::kWaiting);
  CHECK(trace::Headline(slept).starts_with("regressed: no clear change apart from waiting, but s1 adds 1.00 ms"));
  CHECK(trace::Compare(with(8e6, 8e6), with(7e6, 9e6), {}, true).verdict == Verdict::kImproved);
  // A little more work does not explain a much longer wait.
  CHECK(Blamed(trace::Compare(with(8e6, 8e6), with(8.4e6, 16e6), {}, true)) == Strings{"s1", "s0"});
}

TEST_CASE("a span's wall time counts only as far as its CPU time and the program's waiting can explain it") {
  // Each of two spans works for 1 ms a frame, and the second takes `wall_ns`.
  const auto with = [](double wall_ns, std::optional<std::uint64_t> waited_ns) {
    Capture capture = Flat(10, 2, [=](std::uint32_t span) { return span == 0 ? 1e6 : wall_ns; });
    for (RunMetrics& run : capture) {
      run.spans[0].cpu_ns = run.spans[1].cpu_ns = run.spans[0].total_ns;
      if (waited_ns) run.figures = {{MetricKind::kProcess, "process.wait", "ns", trace::Number::Unsigned(*waited_ns)}};
    }
    return capture;
  };
  CHECK(trace::Compare(with(1e6, 0), with(1.3e6, 0), {}, true).verdict == Verdict::kUnchanged);
  CHECK(trace::Compare(with(1.3e6, 0), with(1e6, 0), {}, true).verdict == Verdict::kUnchanged);
  // A sleep may have moved here from elsewhere, or the waiting is not known.
  constexpr std::uint64_t kSleptNs = 300'000 * kFrames;
  CHECK(Blamed(trace::Compare(with(1e6, kSleptNs), with(1.3e6, kSleptNs), {}, true)) == Strings{"s1"});
  CHECK(Blamed(trace::Compare(with(1e6, {}), with(1.3e6, {}), {}, true)) == Strings{"s1"});
}

TEST_CASE("the bound of a pass covers every interval that it rests on, and a few page faults fail nothing") {
  std::mt19937 random(7);
  std::lognormal_distribution<double> noise(0, 0.03);
  const auto with_faults = [&](std::uint64_t faults) {
    Capture capture = MadeUp(20, [&](std::uint32_t) { return noise(random); });
    for (RunMetrics& run : capture)
      run.figures = {{MetricKind::kEvent, "page-faults", "count", trace::Number::Unsigned(faults)}};
    return capture;
  };
  const Comparison comparison = trace::Compare(with_faults(60), with_faults(64), {}, true);
  REQUIRE(comparison.verdict == Verdict::kUnchanged);
  const double bound = trace::RuledOut(comparison).value_or(0);
  CHECK((bound > 0.01 && bound <= 0.1));
  for (const Metric& metric : comparison.table.metrics) CHECK((!metric.Decisive() || metric.judgement.high <= bound));
  CHECK(trace::Compare(with_faults(60), with_faults(600), {}, true).verdict == Verdict::kRegressed);
}

TEST_CASE("a span that waits for a slower one is not blamed") {
  Capture base = MadeUp(10, [](std::uint32_t) { return 1.0; });
  Capture head = MadeUp(10, [](std::uint32_t span) { return span == 3 || span == 7 ? 1.5 : 1; });
  for (Capture* side : {&base, &head}) {
    for (RunMetrics& run : *side) {
      for (trace::SpanFigures& span : run.spans) span.cpu_ns = span.name == "s7" ? 1000 : span.total_ns;
    }
  }
  CHECK(Blamed(trace::Compare(base, head, {}, true)) == Strings{"s3"});
}

TEST_CASE("what makes runs incomparable is never a pass") {
  Capture base = MadeUp(1, [](std::uint32_t) { return 1.0; });
  base[0].run.machine = {{"cpu", "one"}};
  base[0].run.settings = {{"events", "page-faults"}, {"kernel", "included"}};
  base[0].figures = {{MetricKind::kEvent, "page-faults", "count", trace::Number::Unsigned(5000)},
                     {MetricKind::kCounter, "Memory/heap.AllocationCount", "count", trace::Number::Unsigned(100)}};
  REQUIRE(trace::Compare(base, base, {}, false).verdict == Verdict::kUnchanged);

  Capture head = base;
  RunMetrics& run = head[0];
  std::string warning;
  SECTION("machine") {
    run.run.machine["cpu"] = "another";
    run.spans[5].per_frame.low_ns *= 2;
    warning = "different machines (cpu: one against another)";
  }
  SECTION("events") {
    run.run.settings["events"] = "";
    run.figures.erase(run.figures.begin());
    warning = "different events";
  }
  SECTION("kernel") {
    run.run.settings["kernel"] = "excluded";
    warning = "counts the kernel";
  }
  SECTION("loss") {
    run.defects = {"loss"};
    warning = "dropped events";
  }
  SECTION("no spans") {
    run.spans.clear();
    warning = "no span in common";
  }
  SECTION("no trace") {
    run.run.missing_traces = {{"the trace {trace}", "the program did not write it"}};
    warning = "did not write it";
  }
  SECTION("invalid domain") {
    run.figures.push_back({MetricKind::kGauge, "Memory/heap.Validity", "", trace::Number::Unsigned(1)});
    warning = "Memory/heap became invalid";
  }
  const Comparison comparison = trace::Compare(base, head, {}, false);
  CHECK(comparison.verdict == Verdict::kInconclusive);
  REQUIRE(comparison.warnings.size() == 1);
  CHECK(Contains(comparison.warnings[0], warning));
}

TEST_CASE("allocations are judged across unlike machines") {
  Capture base(1);
  base[0].run.machine = {{"cpu", "one"}};
  base[0].figures = {{MetricKind::kCounter, "Memory/heap.AllocationCount", "count", trace::Number::Unsigned(100)}};
  Capture head = base;
  head[0].run.machine["cpu"] = "another";
  head[0].figures[0].value = trace::Number::Unsigned(101);
  CHECK(trace::Compare(base, head, {}, false).verdict == Verdict::kUnchanged);
  head[0].figures[0].value = trace::Number::Unsigned(102);
  CHECK(trace::Compare(base, head, {}, false).verdict == Verdict::kRegressed);
}

TEST_CASE("both ends of an interval are in one unit") {
  CHECK(trace::RangeText(0.937, 1.02) == "+93.7% to +102.0%");
  CHECK(trace::RangeText(1.2, 1.5) == "2.2 times to 2.5 times");
  CHECK(trace::RangeText(0.1, 0.1001).empty());
}

}  // namespace
}  // namespace ludus::test
