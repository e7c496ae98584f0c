#include <cstring>
#include <map>

#include <fmt/format.h>

#include "converters/trace_file.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

// Programs with the probe, launched by the recorder.

namespace ludus::test {
namespace {

std::int64_t CountOf(const Json& summary, const std::string& span) {
  return summary["spans"].Named(span)["count"].Int();
}

std::int64_t AllSpans(const Json& summary) {
  std::int64_t count = 0;
  for (const Json& span : summary["spans"].Items()) count += span["count"].Int();
  return count;
}

// Fails on any other defect.
std::int64_t Lost(const Json& summary) {
  if (summary["defects"].Size() == 0) return 0;
  CHECK(summary["defects"].Column("code") == Strings{"loss"});
  return summary["defects"].At(0)["count"].Int();
}

TEST_CASE("Everything that a program marks is in its capture") {
  const Shell shell;
  CHECK(shell.Run("probed tour").status == 0);
  shell.Output("ludus-prof record --per-span cpu -- probed tour");
  const Json summary = shell.Summary("capture.sgpt");
  const Json chrome = shell.Parsed("ludus-prof convert capture.sgpt --to chrome-json");
  const Json& events = chrome["traceEvents"];
  const auto counter = [&](const std::string& name) { return summary["counters"].Named(name); };

  // The block that was finished out of turn.
  CHECK(summary["defects"].Column("code") == Strings{"overlap"});

  // Spans, two of which share a hash.
  CHECK(CountOf(summary, "costarring") == 1);
  CHECK(CountOf(summary, "liquid") == 2);
  for (const char* once : {"Spans", "ai.tick", "crossed", "measured", "thrown"}) CHECK(CountOf(summary, once) == 1);
  CHECK(events.Named("liquid")["cat"].String() == "fluids");
  CHECK(events.Named("Ping")["ph"].String() == "i");
  CHECK(Contains(chrome["ludusSites"]["Receive"]["file"].String(), "probed.cpp"));
  CHECK(CountOf(shell.Summary("capture.sgpt --by thread"), "helper \"one\"") == 1);
  CHECK(CountOf(shell.Summary("capture.sgpt --by arg:caller"), "mod.lua") == 2);
  CHECK(shell.Output("ludus-prof convert capture.sgpt --to chrome-json | "
                     R"(jq -j '.traceEvents[] | select(.cat == "flow") | .ph, .id, " "')") ==
        "s0x8000000000000005 s0x1 f0x1 f0x8000000000000005 ");

  // A sleep takes time, on the recorder's clock, and next to no CPU.
  const std::int64_t slept = summary["spans"].Named("Receive")["total_ns"].Int();
  CHECK(slept >= 20'000'000);
  CHECK(slept < summary["runs"].At(0)["wall_ns"].Int());
  CHECK(events.Named("Receive")["args"]["cpu_ns"].Int() < slept / 2);

  CHECK(counter("costarring")["last"].Text() == "18446744073709551615");
  CHECK(counter("pages.total")["count"].Int() == 1);
  CHECK(counter("pages.used")["capacity"].Int() == 100);
  CHECK(counter("drift")["last"].Int() == -2);
  CHECK(counter("load")["last"].Real() == 0.5);
  CHECK(counter("written")["behaviour"].String() == "cumulative");
  CHECK(counter("written")["unit"].String() == "bytes");
  CHECK(counter("gauge-0x7F00")["count"].Int() == 2);

  const std::map<std::string, int> heap{
      {"Validity", 0},         {"LiveRequestedBytes", 100}, {"LiveBlocks", 1},      {"PeakRequestedBytes", 800},
      {"AllocatedBytes", 800}, {"FreedBytes", 700},         {"AllocationCount", 2}, {"FreeCount", 1},
      {"FailureCount", 1},     {"RejectedCount", 1}};
  for (const auto& [figure, value] : heap) CHECK(counter("Memory/heap." + figure)["last"].Int() == value);
  CHECK(events.Named("Memory/broken")["args"].Text() == R"({"Validity":2})");
  CHECK(events.Named("Memory/saturated")["args"].Text() == R"({"Validity":1})");
  const Json& coverage = chrome["metadata"]["ludus-memory-gauges"];
  CHECK(coverage["includedDomains"].Column() == Strings{"broken", "heap", "saturated"});
  CHECK(coverage["excludedPaths"].Named("driver")["reason"].String() == "it maps its own");

  CHECK(summary["frames"]["count"].Int() == 4);
  CHECK(shell.Parsed("ludus-prof stats capture.sgpt --format json")["tallies"].Text() ==
        R"([{"name":"draws","frame":4,"prev_frame":8,"max_frame":18,"total":36}])");
}

TEST_CASE("SIGKILL at any moment loses no committed event") {
  constexpr std::size_t kRuns = 300, kThreads = 3;
  const Shell shell;
  CHECK(shell.Run("ludus-prof record -e page-faults --repeat 300 -- probed killed 300").status == 137);
  std::vector<std::uint64_t> ledger(1 + kRuns * kThreads), steps(ledger.size()), inner(ledger.size());
  const std::string bytes = shell.Read("ledger");
  REQUIRE(bytes.size() == ledger.size() * sizeof ledger[0]);
  std::memcpy(ledger.data(), bytes.data(), bytes.size());
  REQUIRE(ledger[0] == kRuns);

  trace::TraceFile file(shell.Path("capture.sgpt"), {});
  trace::Trace& tables = file.trace();
  const trace::StringId step_name = tables.strings.Intern("Step"), inner_name = tables.strings.Intern("Inner");
  for (trace::Batch batch; file.Next(batch);) {
    for (const trace::Event& event : batch.events) {
      if (event.kind != trace::Kind::kSpan) continue;
      const std::size_t place = 1 + batch.run * kThreads + (tables.strings[tables.Info(event.track).name].at(0) - '0');
      steps.at(place) += event.name == step_name ? 1 : 0;
      inner.at(place) += event.name == inner_name ? 1 : 0;
    }
  }
  // The kill may fall between the end of a span and the ledger's note of it.
  for (std::size_t place = 1; place < ledger.size(); ++place) {
    REQUIRE(steps[place] - ledger[place] <= 1);
    REQUIRE(inner[place] - ledger[place] <= 1);
  }
  const Json summary = shell.Summary("capture.sgpt");
  const Strings open = summary["unfinished"].Column();
  CHECK(std::count(open.begin(), open.end(), "Main") == kRuns);
  CHECK(std::count(open.begin(), open.end(), "Worker") >= std::ptrdiff_t{kRuns});
  CHECK(std::count(open.begin(), open.end(), "Step") > 0);
  CHECK(summary["defects"].Column("code") == Strings{"unfinished"});
}

TEST_CASE("Drops are counted exactly and leave no span unbalanced") {
  const Shell shell;
  const Outcome flooded = shell.Run("ludus-prof record --buffer 96K -- probed flood 20000");
  CHECK(Contains(flooded.err, "--buffer"));
  Json summary = shell.Summary("capture.sgpt");
  CHECK(Lost(summary) > 0);
  CHECK(2 * AllSpans(summary) + Lost(summary) == 2 * (4 * 5 * 20000 + 4));

  shell.Output("ludus-prof record -- probed nest 3000");
  summary = shell.Summary("capture.sgpt");
  CHECK(AllSpans(summary) == 2048);
  CHECK(Lost(summary) == 2 * (3000 - 2048));

  const std::int64_t made = shell.Parsed("ludus-prof record -- probed interrupted 300000").Int();
  summary = shell.Summary("capture.sgpt");
  CHECK(2 * AllSpans(summary) + Lost(summary) == 2 * made);
}

TEST_CASE("A buffer of one chunk is used again and again") {
  const Shell shell;
  shell.Output("ludus-prof record --buffer 96K --frame-limit 200 -- probed serve 100 || test $? = 143");
  CHECK(CountOf(shell.Summary("capture.sgpt"), "Nested") > 96 * 1024 / 32);
}

TEST_CASE("A program that overwrites its region cannot harm the recorder") {
  const Shell shell;
  for (int seed = 1; seed <= 12; ++seed) {
    CAPTURE(seed);
    shell.Output(fmt::format("ludus-prof record --buffer 1M -- probed scribble {}", seed));
    CHECK(shell.Summary("capture.sgpt")["runs"].At(0)["exit_code"].Int() == 0);
  }
}

TEST_CASE("Forks, execs and short-lived threads are all recorded") {
  const Shell shell;
  shell.Output("ludus-prof record --buffer 256M -- sh -c 'probed family; probed family'");
  const Json summary = shell.Summary("capture.sgpt");
  CHECK(Lost(summary) == 0);
  CHECK(CountOf(summary, "Parent") == 2);
  CHECK(CountOf(summary, "Nested") == 2 * (3 + 3 * 2));
  CHECK(CountOf(summary, "AfterExec") == 2 * 2);
  CHECK(CountOf(summary, "Brief") == 2 * 1200);
}

TEST_CASE("The probe is clean under ThreadSanitizer") {
  const Shell shell;
  // This sanitizer cannot start under the wider address randomisation of recent kernels.
  const std::string sanitized = shell.Run("probed-tsan nest 1").status == 0 && shell.Run("setarch -R true").status != 0
                                    ? "probed-tsan "
                                    : "setarch -R probed-tsan ";
  for (const char* recorder : {"", "ludus-prof record -q --buffer 1M -- "}) {
    for (const char* mode : {"tour", "flood 2000", "lifecycle 40"}) {
      const Outcome outcome = shell.Run(recorder + sanitized + mode);
      INFO(outcome.err);
      CHECK(outcome.status == 0);
    }
  }
}

TEST_CASE("The sample game is recorded as it describes itself") {
  const Shell shell;
  shell.Output("ludus-prof record -- sample-game --frames 30");
  const Json summary = shell.Summary("capture.sgpt");
  CHECK(summary["frames"]["count"].Int() == 30);
  CHECK(summary["spans"].Size() >= 20);
  CHECK(summary["defects"].Size() == 0);
  CHECK(CountOf(summary, "Solver") == 120);

  const auto last_of = [&](const std::string& options) {
    shell.Output("ludus-prof record --per-span cpu -- sample-game --frames 5 --threads 0 " + options);
    return std::pair(shell.Summary("capture.sgpt")["counters"].Named("Memory/physics.AllocatedBytes")["last"].Int(),
                     shell
                         .Parsed("ludus-prof convert capture.sgpt --to chrome-json | "
                                 R"(jq '[.traceEvents[] | select(.name == "Opaque") | .args.cpu_ns] | min')")
                         .Int());
  };
  const auto [bytes, cpu_ns] = last_of("");
  const auto [more_bytes, more_cpu_ns] = last_of("--extra-allocation 50 --slow Opaque=900");
  CHECK(more_bytes == bytes * 3 / 2);
  CHECK(more_cpu_ns > 3 * cpu_ns);
  CHECK(shell.Run("sample-game --slow Nothing=5").status == 2);

  CHECK(shell.Run("ludus-prof record --frame-limit 12 -- sample-game --frames 1000000").status == 143);
  CHECK(shell.Summary("capture.sgpt")["frames"]["count"].Int() == 12);
}

TEST_CASE("A trace that the program writes joins its run") {
  const Shell shell;
  shell.Write("own.json", R"([{"ph":"X","name":"Bake","ts":5,"dur":7,"pid":1,"tid":1}])");
  shell.Output("mkdir tmp; TMPDIR=$PWD/tmp ludus-prof record --repeat 3 -- sh -c 'gzip <own.json >{trace}'; rmdir tmp");
  Json summary = shell.Summary("capture.sgpt");
  CHECK(summary["spans"].Named("Bake")["total_ns"].Int() == 3 * 7000);
  CHECK(summary["runs"].Size() == 3);
  CHECK(Contains(summary["unavailable"].Named("the place of {trace} in time")["reason"].String(), "clock"));

  // A capture of ours says what its clock is, and keeps its place.
  shell.Output(
      "ludus-prof record --collect in.sgpt -- sh -c 'sleep 0.05; ludus-prof record -o in.sgpt -- probed nest 4'");
  CHECK(CountOf(shell.Summary("capture.sgpt --start 50ms"), "Nested") == 4);

  shell.Output("ludus-prof record --collect own.json --collect bad.json -- sh -c 'echo what >bad.json'");
  summary = shell.Summary("capture.sgpt");
  CHECK(summary["spans"].Size() == 0);
  CHECK(summary["unavailable"].Named("the trace own.json")["reason"].String() == "the program did not write it");
  CHECK_FALSE(summary["unavailable"].Named("the trace bad.json")["reason"].String().empty());
  CHECK(shell.Run("ludus-prof record --collect own.json -o ./own.json -- true").status != 0);
  CHECK(Contains(shell.Read("own.json"), "Bake"));
}

}  // namespace
}  // namespace ludus::test
