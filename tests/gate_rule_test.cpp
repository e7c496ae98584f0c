// The decision rules, on recorded noise and on made-up runs whose truth is known.

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "libtrace/gate/comparison.hpp"
#include "libtrace/gate/statistics.hpp"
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
using Row = std::map<std::string, std::string>;

constexpr std::uint64_t kFrames = 40;

std::vector<Row> ReadCsv(const std::string& path) {
  std::string text = ReadFile(path);
  std::erase(text, '\r');
  const Strings lines = Split(text, '\n');
  const Strings header = Split(lines.at(0), ',');
  std::vector<Row> rows(lines.size() - 1);
  for (std::size_t line = 1; line < lines.size(); ++line) {
    const Strings fields = Split(lines[line] + ",", ',');
    for (std::size_t column = 0; column < header.size(); ++column) rows[line - 1][header[column]] = fields.at(column);
  }
  return rows;
}

// Runs by series and arm, in order.
class Noise {
 public:
  explicit Noise(const std::string& folder) : spans_(ReadCsv(folder + "/spans.csv")) {
    for (const char* design : {"/interleaved.csv", "/duet.csv", "/backtoback.csv"}) {
      for (const Row& row : ReadCsv(folder + design)) {
        Capture& runs = arms[{row.at("series"), row.at("arm")}];
        const std::size_t round = std::stoul(row.at("round"));
        runs.resize(std::max(runs.size(), round + 1));
        runs[round] = Reduce(row);
        targets[row.at("series")] = row.at("target");
      }
    }
  }

  std::map<std::pair<std::string, std::string>, Capture> arms;
  std::map<std::string, std::string> targets;

 private:
  [[nodiscard]] RunMetrics Reduce(const Row& row) const {
    RunMetrics run;
    run.frames = kFrames;
    for (const Row& span : spans_) {
      const std::string& name = span.at("span");
      trace::SpanFigures figures{.name = name, .calls = std::stoul(span.at("calls_per_run"))};
      figures.per_frame = {std::min(figures.calls, kFrames), 10 * std::stol(row.at("low." + name))};
      figures.total_ns = 1000 * std::stol(row.at("wall." + name));
      if (row.contains("cpu." + name)) figures.cpu_ns = 1000 * std::stol(row.at("cpu." + name));
      for (std::uint32_t index = 0; index < run.spans.size(); ++index) {
        trace::SpanFigures& parent = run.spans[index];
        if (parent.name != span.at("parent")) continue;
        figures.parent = index;
        parent.total_ns -= figures.total_ns;
        parent.cpu_ns = parent.cpu_ns.value_or(0) - figures.cpu_ns.value_or(0);
      }
      run.spans.push_back(figures);
    }
    return run;
  }

  std::vector<Row> spans_;
};

const Noise* RecordedNoise() {
  const std::optional<std::string> folder = SharedPath("noise");
  if (!folder) return nullptr;
  static const Noise noise(*folder);
  return &noise;
}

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

Strings Blamed(const Comparison& comparison) {
  Strings names;
  for (const Finding& finding : comparison.findings) names.push_back(finding.name);
  return names;
}

TEST_CASE("Student's quantiles match the printed tables") {
  CHECK(std::abs(trace::StudentQuantile(0.05, 9) - 1.8331) < 1e-4);
  CHECK(std::abs(trace::StudentQuantile(0.0005, 4) - 8.6103) < 1e-4);
}

TEST_CASE("the paired rule gives the expected verdicts on recorded noise") {
  const Noise* noise = RecordedNoise();
  if (noise == nullptr) return;
  // The expectations count only typical and CPU times as tests.
  const trace::Rules rules{{{.selector = {"*", "span_total", ""}, .ignore = true}}, {}};
  const std::vector<Row> expectations = ReadCsv(SharedPath("noise/expected.csv").value_or(""));
  REQUIRE(expectations.size() > 70);
  for (const Row& expected : expectations) {
    const std::string& series = expected.at("series");
    const std::string& arm = expected.at("arm");
    INFO(series << " " << arm << " " << expected.at("pairs"));
    Capture base = noise->arms.at({series, series[0] == 'd' ? "A:" + arm : "A"});
    Capture head = noise->arms.at({series, arm});
    base.resize(std::stoul(expected.at("pairs")));
    head.resize(base.size());
    const Comparison comparison = trace::Compare(base, head, rules, true);
    CHECK(ToString(comparison.verdict) == expected.at("verdict"));

    Strings named;
    for (const Finding& finding : comparison.findings) {
      for (const std::string& path : finding.members.empty() ? Strings{finding.path} : finding.members)
        named.push_back(path.substr(path.rfind(' ') + 1));
    }
    std::sort(named.begin(), named.end());
    CHECK(named == Split(expected.at("regressed_spans"), ' '));
    const Metric& target = *comparison.table.Find(MetricKind::kSpanTypical, noise->targets.at(series));
    CHECK(std::abs(100 * target.judgement.change.value_or(9) - std::stod(expected.at("target_estimate_pct"))) < 0.011);
    CHECK(std::abs(100 * target.judgement.low.value_or(9) - std::stod(expected.at("target_lower_pct"))) < 0.011);
  }
}

TEST_CASE("single runs of one program on a loaded machine seldom raise an alarm") {
  const Noise* noise = RecordedNoise();
  if (noise == nullptr) return;
  int trials = 0;
  int alarms = 0;
  for (const auto& [arm, second] : noise->arms) {
    if (arm.second != "A2" || arm.first[0] == 'd') continue;
    const Capture& first = noise->arms.at({arm.first, "A"});
    for (std::size_t round = 0; round < first.size(); ++round) {
      for (const std::size_t later : {0, 1, 3, 7}) {
        const Capture one{first[round]};
        const Capture other{second[(round + later) % second.size()]};
        trials += 2;
        alarms += trace::Compare(one, other, {}, false).verdict == Verdict::kRegressed ? 1 : 0;
        alarms += trace::Compare(other, one, {}, false).verdict == Verdict::kRegressed ? 1 : 0;
      }
    }
  }
  INFO(alarms << " of " << trials);
  CHECK(trials >= 900);
  CHECK(alarms * 100 <= trials * 4);
}

TEST_CASE("under random noise the paired rule is quiet, and finds the one slow span") {
  std::mt19937 random(5);
  std::lognormal_distribution<double> noise(0, 0.02);
  int alarms = 0;
  int found = 0;
  for (std::uint32_t trial = 0; trial < 100; ++trial) {
    const std::uint32_t slow = trial % 13;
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
  CHECK(paired.findings[1].members.size() == 11);
  CHECK(std::lround(paired.findings[1].added_ns.value_or(0)) == 402'000);

  // Unpaired, it may as well be the machine, in either direction.
  const Capture slower = MadeUp(1, [](std::uint32_t) { return 1.3; });
  CHECK(trace::Compare({base[0]}, slower, {}, false).verdict == Verdict::kInconclusive);
  CHECK(trace::Compare(slower, {base[0]}, {}, false).verdict == Verdict::kInconclusive);
}

TEST_CASE("unpaired, a span must be slower in its fastest frame too") {
  Capture base = MadeUp(1, [](std::uint32_t) { return 1.0; });
  Capture head = MadeUp(1, [](std::uint32_t span) { return span == 4 ? 3 : 1; });
  base[0].spans[4].per_frame.least_ns = head[0].spans[4].per_frame.least_ns = 390'000;
  CHECK(trace::Compare(base, head, {}, false).verdict == Verdict::kInconclusive);
  head[0].spans[4].per_frame.least_ns *= 3;
  CHECK(Blamed(trace::Compare(base, head, {}, false)) == Strings{"s4"});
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
    warning = "unlike machines (cpu: one against another)";
  }
  SECTION("events") {
    run.run.settings["events"] = "";
    run.figures.erase(run.figures.begin());
    warning = "unlike events";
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

}  // namespace
}  // namespace ludus::test
