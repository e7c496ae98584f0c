// The decision rules, on noise that was recorded on a loaded machine.

#include <algorithm>
#include <array>
#include <map>

#include "libtrace/gate/comparison.hpp"
#include "tests/support/blamed.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"
#include "tests/support/text.hpp"

namespace ludus::test {
namespace {

using trace::Capture;
using trace::Comparison;
using trace::RunMetrics;
using trace::Verdict;
using Row = std::map<std::string, std::string>;

// In each recorded run.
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

void Double(trace::SpanFigures& span) {
  span.per_frame.low_ns *= 2;
  span.total_ns *= 2;
  span.cpu_ns = 2 * span.cpu_ns.value_or(0);
}

struct Score {
  int alarms = 0, found = 0, blamed_rightly = 0;
};

// Of the first release, whose verdicts on the same runs are in `expected.csv`, and of today's rule.
std::array<Score, 2> ScoresOn(const Noise& noise, const trace::Rules& rules, std::string_view target_left_out) {
  std::array<Score, 2> scores;
  for (const Row& expected : ReadCsv(SharedPath("noise/expected.csv").value_or(""))) {
    const std::string& series = expected.at("series");
    const std::string& arm = expected.at("arm");
    const std::string& target = noise.targets.at(series);
    if (target == target_left_out && arm.starts_with('B')) continue;
    Capture base = noise.arms.at({series, series[0] == 'd' ? "A:" + arm : "A"});
    Capture head = noise.arms.at({series, arm});
    base.resize(std::stoul(expected.at("pairs")));
    head.resize(base.size());
    const auto add = [&](Score& score, std::string_view verdict, const Strings& blamed) {
      (arm == "A2" ? score.alarms : score.found) += verdict == "regressed" ? 1 : 0;
      score.blamed_rightly += arm != "A2" && blamed == Strings{target} ? 1 : 0;
    };
    const Comparison comparison = trace::Compare(base, head, rules, true);
    add(scores[0], expected.at("verdict"), Split(expected.at("regressed_spans"), ' '));
    add(scores[1], ToString(comparison.verdict), Blamed(comparison));
  }
  return scores;
}

TEST_CASE("on recorded noise the paired rule raises no more alarms than the first release, and finds as much") {
  const Noise* noise = RecordedNoise();
  if (noise == nullptr) return;
  // `draw` is under 1% of the work. No slowdown that was planted in it is material, unless the user says so.
  const bool any_size = GENERATE(false, true);
  const auto [released, now] =
      any_size ? ScoresOn(*noise, {{{.min_effect = trace::MinEffect{.share = 0}}}}, "") : ScoresOn(*noise, {}, "draw");
  CAPTURE(any_size);
  REQUIRE(released.found > 20);
  CHECK(now.alarms <= released.alarms);
  CHECK(now.found >= released.found);
  CHECK(now.blamed_rightly >= released.blamed_rightly);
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
  CHECK(alarms * 100 <= trials * 2);
}

TEST_CASE("blocks of runs that were made one after the other seldom raise an alarm, and show a doubled span") {
  const Noise* noise = RecordedNoise();
  if (noise == nullptr) return;
  int trials = 0;
  int alarms = 0;
  int found = 0;
  for (const auto& [base_arm, all_base] : noise->arms) {
    for (const auto& [head_arm, all_head] : noise->arms) {
      const std::string& series = base_arm.first;
      if (series[0] != 'b' || head_arm.first != series || head_arm == base_arm) continue;
      for (const std::ptrdiff_t runs : {3, 5, 10, 20}) {
        const Capture base(all_base.begin(), all_base.begin() + runs);
        Capture head(all_head.begin(), all_head.begin() + runs);
        Strings blamed = Blamed(trace::Compare(base, head, {}, false));
        std::erase(blamed, noise->targets.at(series));
        ++trials;
        alarms += blamed.empty() ? 0 : 1;

        for (RunMetrics& run : head) Double(*std::ranges::find(run.spans, "pathfind", &trace::SpanFigures::name));
        blamed = Blamed(trace::Compare(base, head, {}, false));
        found += static_cast<int>(std::ranges::count(blamed, "pathfind"));
      }
    }
  }
  CAPTURE(trials, alarms, found);
  CHECK(trials >= 200);
  CHECK(alarms * 100 <= trials);
  CHECK(found * 2 >= trials);
}

}  // namespace
}  // namespace ludus::test
