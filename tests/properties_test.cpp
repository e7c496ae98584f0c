#include <algorithm>
#include <array>
#include <map>
#include <random>

#include <fmt/format.h>

#include "converters/chrome_json/list_scanner.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/figures.hpp"
#include "tests/support/shell.hpp"

using namespace ludus::test;

namespace {

struct Row {
  char phase;
  std::string name;
  int lane;  // 0 to 2 are threads, and the rest async ids.
  int time;
  int duration;
};

// Mostly sound nesting with many ties, and now and then each kind of fault.
std::vector<Row> RandomRows(std::mt19937& random, int count) {
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  std::vector<Row> rows;
  std::vector<std::vector<std::string>> open(5);
  for (int time = 0; static_cast<int>(rows.size()) < count; time += below(3)) {
    const int lane = below(5);
    const std::string name = "span" + std::to_string(below(6));
    const int choice = below(100);
    if (choice < 15 && lane < 3) {
      rows.push_back({'X', name, lane, time, below(12)});
    } else if (choice < 55 || open[lane].empty()) {
      rows.push_back({'B', open[lane].emplace_back(name), lane, time, 0});
    } else {
      rows.push_back({'E', choice < 58 ? name : choice < 70 ? "" : open[lane].back(), lane, time, 0});
      open[lane].pop_back();
    }
  }
  return rows;
}

std::string AsJson(const std::vector<Row>& rows) {
  std::string json = "[";
  for (const Row& row : rows) {
    const bool async = row.lane >= 3;
    json += fmt::format(R"({{"name":"{}","ph":"{}","ts":{},"{}":{}{}}},)", row.name,
                        async ? static_cast<char>(row.phase | 0x20) : row.phase, row.time, async ? "id" : "tid",
                        row.lane, row.phase == 'X' ? fmt::format(R"(,"dur":{})", row.duration) : "");
  }
  return json;
}

// The manual's rules, followed to the letter: pair by searching, then give out each microsecond one by one.
std::string ExpectedFigures(const std::vector<Row>& rows) {
  std::vector<std::pair<int, std::size_t>> order;
  for (std::size_t index = 0; index < rows.size(); ++index) order.emplace_back(rows[index].time, index);
  std::sort(order.begin(), order.end());
  std::vector<std::tuple<int, int, std::size_t>> spans;  // Start, minus end, opening row.
  std::vector<std::size_t> open;
  for (const auto& [time, index] : order) {
    const Row& row = rows[index];
    if (row.phase == 'X') spans.emplace_back(time, -time - row.duration, index);
    if (row.phase == 'B') open.insert(open.begin(), index);
    if (row.phase != 'E') continue;
    const auto begin = std::find_if(open.begin(), open.end(), [&](std::size_t other) {
      return rows[other].lane == row.lane && (row.name.empty() || rows[other].name == row.name);
    });
    if (begin == open.end()) continue;
    spans.emplace_back(rows[*begin].time, -time, *begin);
    open.erase(begin);
  }
  std::sort(spans.begin(), spans.end());
  std::map<std::string, std::array<long, 3>> totals;
  std::vector<std::array<long, 3>*> owners(5 * (order.back().first + 20));
  for (const auto& [start, minus_end, index] : spans) {
    std::array<long, 3>& total = totals[rows[index].name];
    ++total[0];
    total[1] += 1000L * (-minus_end - start);
    for (int moment = start; moment < -minus_end; ++moment) owners[5 * moment + rows[index].lane] = &total;
  }
  for (std::array<long, 3>* owner : owners) {
    if (owner != nullptr) (*owner)[2] += 1000;
  }
  std::string figures;
  for (const auto& [name, total] : totals)
    figures += fmt::format("{}{} {} {} {}", figures.empty() ? "" : "; ", name, total[0], total[1], total[2]);
  return figures;
}

void CheckEveryRouteAgrees(const Shell& shell, const std::string& path) {
  const std::string summary = shell.Output("ludus-prof summarize --format json -j1 " + path);
  CHECK(shell.Output("cat " + path + " | ludus-prof summarize --format json -j5 -") == summary);
  CHECK(shell.Output("ludus-prof summarize --format json --memory 4K " + path) == summary);
  for (const char* format : {"sgpt", "chrome-json"}) {
    const std::string convert = fmt::format("ludus-prof convert --to {}", format);
    const std::string converted = shell.Output(fmt::format("{} -j1 {} | tee out", convert, path));
    CHECK((shell.Output(fmt::format("cat {} | {} -j5 --memory 4K -", path, convert)) == converted));
    // Chrome JSON moves an overlapping span to another thread, which changes self time.
    if (Contains(summary, "overlap") && std::string(format) != "sgpt") continue;
    CHECK(Measurements(shell.Summary("out")) == Measurements(Json::Parse(summary)));
  }
}

}  // namespace

TEST_CASE("every fixture gives one result by every route") {
  const Shell shell;
  const Strings fixtures = FilesIn(SourcePath("fixtures/traces"));
  REQUIRE(fixtures.size() >= 5);
  for (const std::string& path : fixtures) {
    INFO(path);
    CheckEveryRouteAgrees(shell, "'" + path + "'");
  }
}

TEST_CASE("random traces in any order match a brute-force reading") {
  const Shell shell;
  for (unsigned seed = 0; seed < 30; ++seed) {
    INFO("seed " << seed);
    std::mt19937 random(seed);
    const bool large = seed < 3;
    std::vector<Row> rows = RandomRows(random, large ? 40000 : 300);
    if (seed % 3 == 1) std::shuffle(rows.begin(), rows.end(), random);
    if (seed % 3 == 2) std::swap(rows[rows.size() / 2], rows.back());
    shell.Write("random.json", AsJson(rows));
    CHECK(SpanFigures(shell.Summary("random.json")) == ExpectedFigures(rows));
    if (seed < 6) CheckEveryRouteAgrees(shell, "random.json");
  }
}

TEST_CASE("deep nesting and ends in the order of their begins are paired rightly") {
  const Shell shell;
  std::vector<Row> rows;
  rows.reserve(2000);
  for (int index = 0; index < 1000; ++index) rows.push_back({'B', "span" + std::to_string(index % 300), 0, index, 0});
  for (int index = 0; index < 1000; ++index)
    rows.push_back({'E', index % 7 == 0 ? "" : rows[index].name, 0, 1000 + index, 0});
  shell.Write("deep.json", AsJson(rows));
  CHECK(SpanFigures(shell.Summary("deep.json")) == ExpectedFigures(rows));
}

TEST_CASE("whatever is done to a JSON trace, it is refused or converts to strict JSON") {
  const Shell shell;
  const std::string original = ReadFile(SourcePath("fixtures/traces/every-phase.json"));
  const std::string_view bytes = "\"\\{}[],:-0e. \n\x01\xff";
  std::mt19937 random(1);
  int accepted = 0;
  for (int trial = 0; trial < 300; ++trial) {
    std::string text = original;
    text.replace(random() % text.size(), random() % 3, random() % 2, bytes[random() % bytes.size()]);
    shell.Write("in.json", text);
    const Outcome outcome = shell.Run("ludus-prof convert in.json --to chrome-json");
    INFO("trial " << trial << outcome.err);
    REQUIRE((outcome.status == 0 || outcome.status == 2));
    if (outcome.status != 0) continue;
    ++accepted;
    // Only an integer past 64 bits is beyond the tests' parser.
    if (Contains(text, ":18446744073709551615}")) CHECK(Json::Parse(outcome.out).Has("traceEvents"));
  }
  CHECK(accepted > 50);
}

TEST_CASE("the vector scanner, the portable one and a plain loop find the same cuts") {
  using ludus::trace::chrome_json::Kernel;
  using ludus::trace::chrome_json::ListScanner;
  std::mt19937 random(2);
  for (int trial = 0; trial < 200; ++trial) {
    std::string text;
    std::size_t last_cut = 0;
    for (const std::size_t size = random() % 12000; text.size() < size; text += ",\n") {
      text += R"({"a":[{},")";
      for (auto count = random() % (trial % 10 == 0 ? 4000 : 60); count > 0; --count) {
        text += std::array{"\\\\", "\\\"", "}", "]", "[", "{", "x"}[random() % 7];
      }
      last_cut = text.append("\"]}").size();
    }
    const std::size_t end = text.size();
    text += trial % 2 == 0 ? "]}]}" : "{\"cut";
    text.resize((text.size() / 64 + 1) * 64, ' ');
    for (const auto kernel : {Kernel::kPortable, Kernel::kBest}) {
      ListScanner scanner(ListScanner::Form::kArray, kernel);
      scanner.Scan(text.data(), text.size() / 128 * 64);
      scanner.Scan(text.data(), text.size());
      REQUIRE(scanner.ended() == (trial % 2 == 0));
      REQUIRE((scanner.ended() ? scanner.end() : scanner.last_cut()) == (scanner.ended() ? end : last_cut));
      REQUIRE(scanner.newlines() == static_cast<std::uint64_t>(std::count(text.begin(), text.end(), '\n')));
    }
  }
}
