// trend, through the built program. Wherever a step is asserted, the histories are made up or their counts repeat, so
// load cannot change it.

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <random>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tests/support/catch.hpp"
#include "tests/support/noise.hpp"
#include "tests/support/shell.hpp"

namespace ludus::test {
namespace {

// One capture: frames of spans in a row, inside the span Frame.
struct Night {
  int number = 0;
  std::map<std::string, double> spans_us{
      {"Audio", 500}, {"Cull", 800}, {"Draw", 1500}, {"Paths", 1200}, {"Solver", 2000}};
  double own_us = 300;  // Of Frame.
  double sleep_us = 0;  // A span that no machine makes slower.
  double unmarked_us = 0;
  double machine = 1;
  double wall_over_cpu = 1;
  double noise = 0.01;
  int frames = 4;
  int exit_code = 0;
  std::int64_t allocations = 0;
  bool dated = true;
  std::string cpu = "Fast";
  std::string commit{};

  [[nodiscard]] std::string Json(std::mt19937& random) const {
    const auto timed = [&](double micros) { return micros * machine * (1 + noise * Normal(random)); };
    std::string events;
    double now = 0;
    const auto add = [&](const std::string& name, double begin) {
      events += fmt::format(R"({{"ph":"X","name":"{}","ts":{:.0f},"dur":{:.0f}}},)", name, begin, now - begin);
    };
    std::map<std::string, double> times;
    for (const auto& [name, micros] : spans_us) times[name] = timed(micros);
    if (sleep_us > 0) times["Sleep"] = sleep_us;
    const double own = timed(own_us);
    for (int frame = 0; frame <= frames && own_us > 0; ++frame) {
      events += fmt::format(R"({{"ph":"i","name":"FrameMark","ts":{:.0f}}},)", now);
      if (frame == frames) break;
      const double begin = now;
      now += std::round(own);
      for (const auto& [name, micros] : times) add(name, std::exchange(now, now + std::round(micros)));
      add("Frame", begin);
    }
    for (const std::int64_t count : {std::int64_t{0}, allocations * frames}) {
      events += fmt::format(R"({{"ph":"C","name":"Memory/World","ts":{:.0f},"args":{{"AllocationCount":{}}}}},)",
                            count > 0 ? now : 0, count);
    }
    const double cpu_ns = 1000 * (now - frames * (sleep_us - timed(unmarked_us)));
    return fmt::format(
        R"([{}{{"ph":"M","name":"ludus_run","args":{{"run":{{"command":["./game","level 1"],"exit_code":{},)"
        R"("wall_ns":{:.0f},"user_ns":{:.0f},"system_ns":0,"started_unix_ns":{},"machine":{{"cpu":"{}"}},"tags":{{{}}}}}}}}}])",
        events, exit_code, cpu_ns * wall_over_cpu, cpu_ns,
        dated ? std::to_string(1'700'000'000'000'000'000 + number * 86'400'000'000'000) : "null", cpu,
        commit.empty() ? "" : R"("commit":")" + commit + '"');
  }
};

class Nightly : public Shell {
 public:
  explicit Nightly(const std::function<void(Night&)>& change, int count = 30, unsigned seed = 1) {
    Output("mkdir nights");
    std::mt19937 random(seed);
    for (int number = 0; number < count; ++number) {
      Night night{number};
      change(night);
      Write(fmt::format("nights/n{}.json", number), night.Json(random));
    }
  }

  [[nodiscard]] Json Trend(const std::string& arguments = "nights") const {
    return Parsed("ludus-prof trend --format json " + arguments);
  }
  [[nodiscard]] int Status(const std::string& options = "") const {
    return Run("ludus-prof trend --fail-on-step nights " + options).status;
  }
};

void SlowFrom(int first, double factor, Night& night, const std::string& span = "Solver") {
  if (night.number >= first) night.spans_us.at(span) *= factor;
}

void SolverStep(Night& night) { SlowFrom(18, 1.1, night); }

// As "Solver@18".
Strings Places(const Json& changes) {
  Strings places;
  for (const Json& change : changes.Items())
    places.push_back(fmt::format("{}@{}", change["name"].String(), change["index"].Int()));
  return places;
}

TEST_CASE("another machine, or another span's step, elsewhere in the history hides no step") {
  const unsigned seed = GENERATE(1U, 2U, 3U);
  const auto other_machine = [](Night& night) {
    SolverStep(night);
    if (night.number >= 12) night.machine = 2;
  };
  CHECK(Places(Nightly(other_machine, 30, seed).Trend()["steps"]) == Strings{"Solver@18"});
  const auto two_spans = [](Night& night) {
    night.spans_us = {{"Draw", 2000}, {"Solver", 2000}};
    night.own_us = 1;
    SlowFrom(8, 0.5, night, "Draw");
    SlowFrom(18, 1.15, night);
  };
  CHECK(Places(Nightly(two_spans, 30, seed).Trend()["steps"]) == Strings{"Solver@18", "Draw@8"});
}

TEST_CASE("the last three captures make a step, and three scattered bad ones do not") {
  const auto last_three = [](Night& night) { SlowFrom(27, night.number == 28 ? 2.15 : 2, night); };
  CHECK(Places(Nightly(last_three).Trend()["steps"]) == Strings{"Solver@27"});
  const auto scattered = [](Night& night) { SlowFrom(25, night.number == 26 || night.number == 29 ? 1 : 2, night); };
  const Json trend = Nightly(scattered).Trend();
  CHECK(trend["steps"].Size() + trend["creeps"].Size() == 0);
}

TEST_CASE("undated files in a shell's order get a warning, and a pipe in the folder is passed over") {
  const Nightly nightly([](Night& night) { night.dated = false; }, 12);
  CHECK(Contains(nightly.Run("ludus-prof trend nights/*").err, "not given in the order of their names"));
  const Outcome folder = nightly.Run("mkfifo nights/pipe; timeout 60 ludus-prof trend nights");
  CHECK((folder.status == 0 && folder.err.empty()));
}

TEST_CASE("a slower span is told from a slower machine") {
  const Nightly nights([](Night& night) {
    SolverStep(night);
    night.machine = night.number >= 6 ? 1.4 : 1;
    night.sleep_us = 700;
    night.commit = fmt::format("c{}", night.number);
  });
  const Json trend = nights.Trend();
  REQUIRE(Places(trend["steps"]) == Strings{"Solver@18"});
  const Json& step = trend["steps"].At(0);
  CHECK(step["change"].Real() == Approx(0.1).margin(0.015));
  CHECK((step["low"].Real() < step["change"].Real() && step["change"].Real() < step["high"].Real()));
  CHECK(step["after"].Int() == Approx(1.1 * 1.4 * 2e6).epsilon(0.03));
  CHECK(trend["shifts"].Named("[all timings]")["index"].Int() == 6);
  CHECK(trend["shifts"].Named("[all timings]")["change"].Real() == Approx(0.4).margin(0.03));
  CHECK(trend["points"].At(18)["source"].String() == "nights/n18.json");
  CHECK(trend["points"].At(18)["tags"].Text() == R"({"commit":"c18"})");

  const std::string text = nights.Output("COLUMNS=60 ludus-prof trend nights");
  INFO(text);
  CHECK(text.starts_with("regressed: Solver +"));
  CHECK(Contains(text, "n17.json and n18.json"));
  CHECK(Contains(text, "█"));
  CHECK(Contains(text, "  ludus-prof bisect c17 c18 --build 'BUILD COMMAND' -- ./game 'level 1'\n"));
  CHECK(Contains(nights.Output("ludus-prof trend nights --format csv"), "\nSolver,span_typical,step,18,17,18,"));
  CHECK(Contains(nights.Output("ludus-prof trend nights --format markdown"), "### Steps"));
  CHECK(nights.Status() == 1);
  CHECK(nights.Output("ludus-prof trend nights -j1") == nights.Output("ludus-prof trend nights -j4"));
  CHECK(Places(nights.Trend("nights --same-machine")["steps"]).size() > 5);
}

TEST_CASE("seeded histories under changing load have their step and no other") {
  for (unsigned seed = 1; seed <= 6; ++seed) {
    std::mt19937 random(seed);
    const int first = seed % 2 == 0 ? 30 : 4 + static_cast<int>(random() % 22);
    double load = 1;
    const Nightly nights(
        [&](Night& night) {
          if (random() % 5 == 0) load = 1 + static_cast<double>(random() % 40) / 100;
          night.machine = load;
          SlowFrom(first, 1.12, night);
        },
        30, seed);
    CHECK(Places(nights.Trend()["steps"]) == (first < 30 ? Strings{fmt::format("Solver@{}", first)} : Strings{}));
  }
}

TEST_CASE("the report says how deep the machine's spells were") {
  const Nightly nights([](Night& night) {
    SolverStep(night);
    if (night.number % 7 >= 3) return;
    night.machine = 1.2;
    night.spans_us["Cull"] *= 1.25;
  });
  const Json trend = nights.Trend();
  CHECK(Places(trend["steps"]) == Strings{"Solver@18"});
  CHECK(trend["spells"].Real() == Approx(0.55).margin(0.1));
  CHECK(Contains(nights.Output("ludus-prof trend nights"), "timings swung by about +"));
  CHECK(nights.Trend("nights --same-machine")["spells"].Text() == "null");
  CHECK(Nightly(SolverStep).Trend()["spells"].Text() == "null");
}

TEST_CASE("bad nights are no step, and the last one is too recent to tell") {
  const Nightly nights([](Night& night) {
    for (const int bad : {0, 9, 20, 21, 29}) night.spans_us["Solver"] *= night.number == bad ? 1.8 : 1;
  });
  const Json trend = nights.Trend();
  CHECK(trend["steps"].Size() + trend["creeps"].Size() == 0);
  CHECK(Places(trend["recent"]) == Strings{"Solver@29"});
  CHECK(nights.Status() == 0);
}

TEST_CASE("a slow creep is reported as such") {
  const Nightly nights([](Night& night) {
    night.spans_us["Paths"] *= std::pow(1.006, night.number);
    night.allocations = 1000 + 4 * (night.number / 4);
  });
  const Json trend = nights.Trend();
  CHECK(trend["steps"].Size() == 0);
  CHECK(trend["creeps"].Named("Paths")["change"].Real() == Approx(0.19).margin(0.03));
  CHECK(trend["creeps"].Named("Memory/World.AllocationCount")["change"].Real() == Approx(0.028).margin(0.005));
  CHECK(Contains(nights.Output("ludus-prof trend nights"), "no step in 30 captures, but "));
  CHECK(nights.Status() == 0);
}

TEST_CASE("steps come worst first, and only one for the worse fails") {
  const Nightly nights([](Night& night) {
    SlowFrom(5, 0.7, night, "Draw");
    SlowFrom(10, 1.2, night, "Audio");
    SlowFrom(20, 1.2, night);
  });
  CHECK(Places(nights.Trend()["steps"]) == Strings{"Solver@20", "Audio@10", "Draw@5"});
  CHECK(nights.Trend()["steps"].At(0)["also"].Size() > 0);
  CHECK(nights.Status("--ignore Solver --ignore Audio") == 0);
  CHECK(Places(nights.Trend("nights --min-effect 3%")["steps"]) == Strings{"Solver@20", "Draw@5"});
  CHECK(Places(nights.Trend("nights --threshold 25%")["steps"]) == Strings{"Draw@5"});
  nights.Write("gate.toml",
               "[[rule]]\nmatch = \"Solver\"\nthreshold = \"25%\"\n[[rule]]\nmatch = \"Sovler\"\nignore = true\n");
  const Json ruled = nights.Trend("nights --rules gate.toml");
  CHECK(Places(ruled["steps"]) == Strings{"Audio@10", "Draw@5"});
  CHECK(Contains(ruled["warnings"].Text(), "'Sovler' matches no metric"));
  CHECK(Contains(nights.Trend("nights --by path")["steps"].At(0)["name"].String(), "Frame"));
}

TEST_CASE("a program with few spans or none is judged by what it has") {
  const auto steps_with = [](const std::map<std::string, double>& spans, const Strings& slow) {
    const Nightly nights([&](Night& night) {
      night.spans_us = spans;
      night.own_us = 1;
      for (const std::string& span : slow) SlowFrom(12, 1.15, night, span);
    });
    return Places(nights.Trend()["steps"]);
  };
  CHECK(steps_with({{"A", 5000}}, {"A"}) == Strings{"A@12"});
  CHECK(steps_with({{"A", 5000}, {"B", 4000}}, {"B"}) == Strings{"B@12"});
  CHECK(steps_with({{"A", 5000}, {"B", 3000}, {"C", 4000}}, {"A", "B"}) == Strings{"A@12", "B@12"});

  const Nightly bare([](Night& night) {
    night.own_us = 0;
    night.unmarked_us = night.number >= 12 ? 11'000 : 10'000;
  });
  const Json trend = bare.Trend();
  REQUIRE(Places(trend["steps"]) == Strings{"process.cpu@12"});
  CHECK(Contains(trend["steps"].At(0)["notes"].Text(), "this may be the machine"));
}

TEST_CASE("a step where the captures name another machine is not counted, unless it is of an exact count") {
  const Nightly nights([](Night& night) {
    SolverStep(night);
    night.cpu = night.number >= 18 ? "Slow" : "Fast";
    night.allocations = night.number >= 18 ? 1015 : 1000;
  });
  const Json trend = nights.Trend();
  REQUIRE(Places(trend["steps"]) == Strings{"Memory/World.AllocationCount@18"});
  const Json& step = trend["steps"].At(0);
  CHECK((step["before"].Text() == "1000" && step["after"].Text() == "1015"));
  CHECK((step["low"].Real() == Approx(0.015) && step["high"].Real() == Approx(0.015)));
  CHECK(trend["shifts"].Named("Solver")["doubt"].String() == "the machine changed (cpu: Fast to Slow)");
  CHECK(trend["conditions"].Size() == 1);

  const Nightly pool([](Night& night) {
    SolverStep(night);
    night.cpu = night.number % 2 == 0 ? "Slow" : "Fast";
    night.machine = night.number % 2 == 0 ? 1.3 : 1;
  });
  CHECK(Places(pool.Trend()["steps"]) == Strings{"Solver@18"});
}

TEST_CASE("a count may start from nothing, and runs may differ in length") {
  const Nightly nights([](Night& night) {
    night.allocations = night.number >= 28 ? 5 : 0;
    night.frames = night.number >= 10 ? 8 : 4;
  });
  const Json trend = nights.Trend();
  REQUIRE(Places(trend["steps"]) == Strings{"Memory/World.AllocationCount@28"});
  CHECK(trend["steps"].At(0)["change"].IsNull());
  CHECK(Contains(nights.Output("ludus-prof trend nights --exact-only"), "AllocationCount 0 to 5 between"));
}

TEST_CASE("a span that is renamed or no longer marked is no step, and new work is one") {
  const Nightly nights([](Night& night) {
    if (night.number >= 6) night.spans_us["Sound"] = night.spans_us.extract("Audio").mapped();
    if (night.number >= 13) night.own_us += night.spans_us.extract("Cull").mapped();
    if (night.number >= 22) night.spans_us["Weather"] = 900;
  });
  const Json trend = nights.Trend();
  REQUIRE(Places(trend["steps"]) == Strings{"process.cpu@22"});
  CHECK(Contains(trend["steps"].At(0)["notes"].Text(), "Weather is new here"));
  CHECK(Places(trend["presence"]) == Strings{"Audio@6", "Sound@6", "Cull@13", "Weather@22"});
}

TEST_CASE("failed runs and unreadable files are left out, with their reasons") {
  const Nightly nights([](Night& night) {
    SolverStep(night);
    night.commit = fmt::format("c{}", night.number);
    if (night.number < 14 || night.number > 17) return;
    night.exit_code = 3;
    night.spans_us["Draw"] = 1;
  });
  nights.Write("nights/notes.txt", "?");
  const Outcome outcome = nights.Run("ludus-prof trend nights --format json");
  const Json trend = Json::Parse(outcome.out);
  CHECK(Places(trend["steps"]) == Strings{"Solver@18"});
  CHECK(Contains(trend["steps"].At(0)["bisect"].String(), " c13 c18 "));
  CHECK(trend["points"].Size() == 30);
  CHECK(Contains(trend["points"].At(14)["left_out"].String(), "status 3"));
  CHECK(trend["unreadable"].Column("source") == Strings{"nights/notes.txt"});
  CHECK(Contains(outcome.err, "warning: nights/notes.txt is left out: "));

  for (const auto& [arguments, message] : std::map<std::string, std::string>{
           {"nights/n14.json nights/n15.json", "none of 2 captures can be used; nights/n14.json: the program exited"},
           {"nights/notes.txt", "nights/notes.txt"},
           {"nights gone.sgpt", "cannot open gone.sgpt"},
           {"nights -o nights/n1.json", "is both input and output"},
           {"- -", "only once"}}) {
    const Outcome refused = nights.Run("ludus-prof trend " + arguments);
    INFO(refused.err);
    CHECK((refused.status == 2 && Contains(refused.err, message)));
  }
}

TEST_CASE("captures are in order of their start, and otherwise of their names") {
  const auto first_of = [](const Json& trend) { return trend["points"].At(0)["source"].String(); };
  const Nightly backwards([](Night& night) { night.number = (11 - night.number) / 2; }, 12);
  CHECK(first_of(backwards.Trend()) == "nights/n10.json");
  CHECK(backwards.Trend()["points"].At(1)["source"].String() == "nights/n11.json");
  CHECK(first_of(backwards.Trend("nights --keep-order")) == "nights/n0.json");

  const Nightly partly([](Night& night) { night.dated = std::exchange(night.number, -night.number) != 4; }, 12);
  CHECK(partly.Trend()["points"].At(10)["source"].String() == "nights/n10.json");
  CHECK(Contains(partly.Trend()["warnings"].Text(), "nights/n4.json has no start time"));
}

TEST_CASE("a short history says so") {
  for (const int count : {1, 2, 5, 6}) {
    const Nightly nights([](Night& night) { SlowFrom(3, 2, night); }, count);
    CHECK(nights.Status() == (count == 6 ? 1 : 0));
    CHECK(nights.Output("ludus-prof trend nights").starts_with(count == 6 ? "regressed" : "inconclusive"));
  }
}

TEST_CASE("baselines give the steps of their captures, also from one file") {
  const Nightly nights([](Night& night) { SlowFrom(5, 1.2, night); }, 10);
  nights.Output(
      R"(mkdir small; for night in nights/*; do ludus-prof convert --baseline $night -o small/${night#*/}.sgpt; done
                   ludus-prof convert --baseline nights -o all.sgpt)");
  for (const char* input : {"small", "all.sgpt", "- <all.sgpt"}) {
    const Json steps = nights.Trend(input)["steps"];
    REQUIRE(Places(steps) == Strings{"Solver@5"});
    CHECK(steps.At(0)["change"].Text() == nights.Trend()["steps"].At(0)["change"].Text());
  }
}

TEST_CASE("each benchmark is its own total, and a failed one has no time") {
  const Shell shell;
  shell.Output("mkdir google hyperfine");
  std::mt19937 random(4);
  for (int night = 0; night < 20; ++night) {
    const double machine = night >= 5 ? 1.3 : 1;
    Strings results;
    for (const auto& [name, usual_ns] :
         std::map<std::string, double>{{"Tiny", 0.8}, {"Sort", 4e4}, {"Parse", 9e5}, {"Huge", 2e8}}) {
      const double ns = usual_ns * machine * (name == "Tiny" && night >= 12 ? 1.15 : 1) * (1 + 0.01 * Normal(random));
      results.push_back(fmt::format(
          R"({{"name":"{}","run_type":"iteration","iterations":{},"real_time":{},"cpu_time":{},"time_unit":"ns"}})",
          name, 1 + random() % 1000, 1.01 * ns, ns));
    }
    shell.Write(
        fmt::format("google/{}.json", 100 - night),
        fmt::format(
            R"({{"context":{{"date":"2026-03-{:02}T02:00:00+00:00","num_cpus":2,"commit":"c{}"}},"benchmarks":[{}]}})",
            night + 1, night, fmt::join(results, ",")));
    const bool fails = night >= 3 && night < 7;
    const double seconds = fails ? 0.001 : (night >= 12 ? 0.6 : 0.5) * (1 + 0.01 * Normal(random));
    shell.Write(
        fmt::format("hyperfine/{}.json", night),
        fmt::format(
            R"({{"results":[{{"command":"build-{0}/game","mean":{1},"user":{1},"system":0,"times":[{1}],"exit_codes":[{2}]}}]}})",
            night, seconds, fails ? 1 : 0));
  }
  const Json google = shell.Parsed("ludus-prof trend --format json google");
  REQUIRE(Places(google["steps"]) == Strings{"Tiny@12"});
  CHECK(google["steps"].At(0)["change"].Real() == Approx(0.15).margin(0.02));
  CHECK(google["steps"].At(0)["bisect"].String() == "ludus-prof bisect c11 c12 --build 'BUILD COMMAND' -- COMMAND");
  CHECK(google["shifts"].Named("[all timings]")["index"].Int() == 5);
  CHECK(Places(shell.Parsed("ludus-prof trend --format json hyperfine")["steps"]) == Strings{"build-19/game@12"});
}

TEST_CASE("simulated counts name the function, and code that only moved is no step") {
  const Shell shell;
  shell.Output("mkdir counts");
  for (int night = 0; night < 12; ++night) {
    const int inlined = night >= 4 ? 20'000'000 : 0;
    const int solve = night >= 8 ? 31'500'000 : 30'000'000;
    shell.Write(
        fmt::format("counts/callgrind.out.{}", night),
        fmt::format(
            "# callgrind format\nversion: 1\nevents: Ir\nfn=main\n1 {}\nfn=solve\n2 {}\nfn=draw\n3 {}\ntotals: {}\n",
            40'000'000 + inlined, solve, 30'000'000 - inlined, 70'000'000 + solve));
  }
  const Json steps = shell.Parsed("ludus-prof trend --format json counts")["steps"];
  REQUIRE(Places(steps) == Strings{"solve@8", "instructions@8"});
  CHECK(steps.At(0)["after"].Int() == 31'500'000);
  CHECK(steps.At(1)["change"].Real() == Approx(0.015));
  CHECK(shell.Run("ludus-prof trend --fail-on-step --ignore solve counts").status == 0);
}

TEST_CASE("a span that is slow only on a busy machine is no step") {
  const Nightly nights([](Night& night) {
    const bool busy = night.number >= 6 && night.number < 14;
    night.wall_over_cpu = busy ? 2 : 1;
    night.spans_us["Draw"] *= busy ? 1.7 : 1;
    night.spans_us["Audio"] *= busy ? 1.2 : 1;
    SlowFrom(22, 1.15, night);
  });
  const Json trend = nights.Trend();
  CHECK(Places(trend["steps"]) == Strings{"Solver@22"});
  CHECK(Contains(trend["shifts"].Named("Draw")["doubt"].String(), "waiting for a CPU"));
  CHECK(Contains(trend["shifts"].Named("Audio")["doubt"].String(), "busier on the slower side"));
}

TEST_CASE("real recordings show a step in their allocations") {
  const Shell shell;
  shell.Output(R"(for night in 1 2 3 4 5 6; do
                    ludus-prof record -o $night.sgpt --label night-$night --tag commit=c$night -- \
                      sample-game --frames 3 --threads 0 --extra-allocation $((night > 4 ? 20 : 0)); done)");
  const Json trend = shell.Parsed("ludus-prof trend --format json --exact-only *.sgpt");
  REQUIRE(trend["steps"].Size() > 0);
  for (const Json& step : trend["steps"].Items()) CHECK(step["index"].Int() == 4);
  CHECK(trend["points"].At(4)["label"].String() == "night-5");
  CHECK(trend["steps"].At(0)["bisect"].String().starts_with("ludus-prof bisect c4 c5 --build "));
}

TEST_CASE("the page has a chart for each step, and names stay text") {
  const Nightly nights([](Night& night) {
    night.spans_us["</script><img src=x onerror=console.error(1)>"] = night.number >= 9 ? 1000 : 900;
    night.spans_us["Draw"] *= night.number == 3 ? 3 : 1;
    SlowFrom(18, 1.2, night);
  });
  const std::string page = nights.Output("ludus-prof trend nights --format html | tee trend.html");
  CHECK(Contains(page, "data-chart=\"history\""));
  CHECK(!Contains(page, "<img"));
  if (!HasPeer("chromium") || !HasPeer("playwright-core")) return;
  CHECK(Contains(nights.Output("node '" + SourcePath("tests/peers/drive_reports.js") + "' trend=trend.html"), "works"));
}

}  // namespace
}  // namespace ludus::test
