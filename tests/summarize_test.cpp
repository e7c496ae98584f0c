#include <algorithm>
#include <sstream>

#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/figures.hpp"
#include "tests/support/shell.hpp"

using namespace ludus::test;

namespace {

constexpr const char* kBuild = R"([
{"ph":"M","name":"thread_name","tid":1,"args":{"name":"front"}},
{"ph":"X","name":"Source","cat":"parse","tid":1,"ts":0,"dur":100,"args":{"detail":"a.h"}},
{"ph":"X","name":"Source","cat":"parse","tid":1,"ts":10,"dur":60,"args":{"detail":"b.h"}},
{"ph":"X","name":"Lex","tid":1,"ts":20,"dur":5},
{"ph":"X","name":"Lex","tid":1,"ts":80,"dur":10},
{"ph":"X","name":"Emit","cat":"code","tid":2,"ts":50,"dur":200},
{"ph":"C","name":"Lines","tid":1,"ts":60,"args":{"value":4}}])";

// 200 frames of 10 ms, but for frame 50, in which a worker's Stream takes 25 ms more while a queue fills.
void WriteGame(const Shell& shell) {
  std::string json = "[";
  int time = 0;
  for (int frame = 0; frame < 200; ++frame) {
    const int extra = frame == 50 ? 25000 : 0;
    json += fmt::format(R"({{"ph":"i","name":"FrameMark","ts":{0}}},{{"ph":"X","name":"Update","ts":{0},"dur":{1}}},)"
                        R"({{"ph":"X","name":"Stream","tid":2,"ts":{2},"dur":{3}}},)"
                        R"({{"ph":"C","name":"Queue","ts":{2},"args":{{"value":{4}}}}},)"
                        R"({{"ph":"C","name":"Memory/Io","ts":{2},"args":{{"AllocatedBytes":{5}}}}},)",
                        time, 4000 + frame, time + 100, 1000 + extra, frame == 50 ? 900 : 10 + frame % 3, frame * 64);
    time += 10000 + extra;
  }
  shell.Write("game.json", json + fmt::format(R"({{"ph":"i","name":"FrameMark","ts":{}}}])", time));
}

}  // namespace

TEST_CASE("spans are grouped, sorted and limited as asked") {
  const Shell shell;
  shell.Write("t", kBuild);
  const Json by_name = shell.Summary("t");
  CHECK(
      by_name["spans"].Named("Source").Text() ==
      R"({"name":"Source","count":2,"total_ns":160000,"outer_ns":100000,"self_ns":85000,"min_ns":60000,"max_ns":100000,)"
      R"("p50_ns":60000,"p95_ns":100000,"p99_ns":100000})");
  CHECK(by_name["frames"].IsNull());
  CHECK(by_name["spans"].Column() == Strings{"Emit", "Source", "Lex"});
  CHECK(shell.Summary("t --sort count --top 2")["spans"].Column() == Strings{"Lex", "Source"});
  CHECK(SpanFigures(shell.Summary("t --by thread")) == "0/2 1 200000 200000; front 4 175000 100000");
  CHECK(SpanFigures(shell.Summary("t --by category")) ==
        "[No category] 2 15000 15000; code 1 200000 200000; parse 2 160000 85000");
  CHECK(SpanFigures(shell.Summary("t --by arg:detail")) ==
        "[No detail] 3 215000 215000; a.h 1 100000 30000; b.h 1 60000 55000");
  CHECK(shell.Summary("t --tree")["spans"].Column() ==
        Strings{"Emit", "Source", "Source > Source", "Source > Source > Lex", "Source > Lex"});
}

TEST_CASE("cuts keep what they say") {
  const Shell shell;
  shell.Write("t", kBuild);
  CHECK(SpanFigures(shell.Summary("t --thread 2")) == "Emit 1 200000 200000");
  CHECK(SpanFigures(shell.Summary("t --thread 'fr*' --min-duration 60us")) == "Source 2 160000 100000");
  const Json matched = shell.Summary("t --match 'L[a-z]*' --match Emit");
  CHECK(SpanFigures(matched) == "Emit 1 200000 200000; Lex 2 15000 15000");
  CHECK(matched["counters"].Column() == Strings{"Lines"});
  for (const char* route : {"", "ludus-prof convert --to chrome-json", "ludus-prof convert"}) {
    const std::string window = " t --start 20us --end 65us";
    const Json cut = shell.Summary(*route == '\0' ? window : "<(" + (route + window) + ")");
    CHECK(SpanFigures(cut) == "Emit 1 15000 15000; Lex 1 5000 5000; Source 2 90000 40000");
    CHECK(cut["spans"].Named("Source")["p50_ns"].IsNull());
    CHECK(cut["spans"].Named("Lex")["p50_ns"].Int() == 5000);
  }
  CHECK(shell.Run("ludus-prof summarize t --frames 1:2").status == 2);
  CHECK(shell.Run("ludus-prof summarize t --frame-span Missing").status == 2);
}

TEST_CASE("the worst frame comes with the span that grew and the gauge that stood out") {
  const Shell shell;
  WriteGame(shell);
  const Json summary = shell.Summary("game.json");
  const Json& frames = summary["frames"];
  CHECK(frames["count"].Int() == 200);
  CHECK(frames["mean_ns"].Int() == 10'125'000);
  CHECK(frames["p99_ns"].Int() == 10'000'000);
  CHECK(frames["low_1_percent_ns"].Int() == 22'500'000);
  CHECK(frames["over_budget"].Int() == 1);
  const Json& worst = frames["worst"].At(0);
  CHECK(worst["index"].Int() == 50);
  CHECK(worst["spans"].Text() ==
        R"([{"name":"Stream","self_ns":26000000,"typical_ns":1000000,"grew_ns":25000000,"thread":"0/2"}])");
  CHECK(worst["outside_spans_ns"].Int() > worst["typical_outside_spans_ns"].Int() + 24'000'000);
  CHECK(Contains(shell.Output("COLUMNS=200 ludus-prof summarize game.json"), "; meanwhile Stream +25.0 ms on 0/2"));
  CHECK(worst["gauges"].Column() == Strings{"Queue"});
  CHECK(frames["worst"].At(1)["gauges"].Size() == 0);
  CHECK(summary["counters"].Named("Memory/Io.AllocatedBytes")["rate_per_frame"].Real() == 64);
  CHECK(shell.Summary("game.json --frame-budget 9.9ms")["frames"]["over_budget"].Int() == 200);
  CHECK(shell.Summary("game.json --frame-span Update")["frames"]["max_ns"].Int() == 4'199'000);

  const Json cut = shell.Summary("<(ludus-prof convert game.json --frames 49:52)");
  CHECK(cut["frames"]["count"].Int() == 3);
  CHECK(cut["frames"]["worst"].At(0)["index"].Int() == 50);
  CHECK(cut["spans"].Named("Stream")["count"].Int() == 3);
}

TEST_CASE("--per-frame gives a row a frame") {
  const Shell shell;
  WriteGame(shell);
  CHECK(shell.Output("ludus-prof summarize game.json --per-frame --frames 49:51 --format csv") ==
        "run,index,begin_ns,duration_ns,self_ns:Stream,self_ns:Update,gauge:Queue,delta:Memory/Io.AllocatedBytes\n"
        "0,49,490000000,10000000,1000000,4049000,11,\n"
        "0,50,500000000,35000000,26000000,4050000,900,64\n");
  const Json rows = shell.Summary("game.json --per-frame --by thread")["frames"];
  CHECK(rows.Size() == 200);
  CHECK(rows.At(50)["spans"]["0/2"]["total_ns"].Int() == 26'000'000);
  CHECK(Contains(shell.Output("ludus-prof summarize game.json --per-frame"), "35.0 ms"));
}

TEST_CASE("gauges are judged within their own process, and rises over the frames that they span") {
  const Shell shell;
  const auto write = [&](const char* name, int used, int capacity) {
    std::string json = fmt::format(
        R"([{{"ph":"M","name":"ludus_track","args":{{"series":"Used","key":"value","capacity":"Room"}}}},)"
        R"({{"ph":"M","name":"ludus_track","args":{{"series":"Room","key":"value","behaviour":"capacity"}}}},)"
        R"({{"ph":"C","name":"Room","ts":0,"args":{{"value":{}}}}},)",
        capacity);
    for (int frame = 0; frame <= 20; ++frame) {
      json += fmt::format(
          R"({{"ph":"i","name":"FrameMark","ts":{0}}},{{"ph":"C","name":"Used","ts":{0},"args":{{"value":{1}}}}},)",
          frame * used, used);
      if (frame % 5 == 0)
        json += fmt::format(
            R"({{"ph":"C","name":"Memory/Io","ts":{},"args":{{"FailureCount":{},"LiveRequestedBytes":7}}}},)",
            frame * used, frame * 3);
    }
    shell.Write(name, json);
  };
  write("small", 8, 10);
  write("large", 500, 1000);
  const Json merged = shell.Summary("<(ludus-prof merge small small small small large)");
  CHECK(merged["counters"].Named("Used")["peak_share"].Real() == 0.8);
  CHECK(merged["counters"].Named("Memory/Io.FailureCount")["rate_per_frame"].Real() == 3);
  CHECK(merged["frames"]["worst"].At(0)["origin"].String() == "large");
  CHECK(merged["frames"]["worst"].At(0)["gauges"].Size() == 0);
  CHECK(merged["memory"]["domains"].At(0)["failures"].Int() == 5 * 60);
  CHECK(merged["memory"]["domains"].At(0)["live_bytes"].Int() == 5 * 7);
  CHECK(!shell.Summary("small --per-frame")["frames"].At(5)["deltas"].Has("Memory/Io.FailureCount"));
  const Json cut = shell.Summary("small --frames 10:12");
  CHECK(cut["duration_ns"].Int() == 16000);
  CHECK(cut["counters"].Named("Used")["capacity"].Int() == 10);
}

TEST_CASE("counters stay exact, and samples count a recursive function once") {
  const Shell shell;
  const Json summary = shell.Summary("$FIXTURES/traces/every-phase.json");
  CHECK(summary["counters"].Named("pool[a].used")["last"].Text() == "9007199254740993");
  CHECK(summary["counters"].Named("pool[a].free")["min"].Real() == -1.5);
  CHECK(shell.Output("ludus-prof summarize $FIXTURES/traces/every-phase.json --format json | "
                     "jq -c '[.functions[] | [.name, .self_samples, .total_samples]]'") ==
        R"([["walk",2,3],["hash",1,1],["main",0,3]])"
        "\n");
}

TEST_CASE("a Ludus export reads as what it means") {
  const Shell shell;
  const Json summary = shell.Summary("$FIXTURES/traces/ludus-export.json");
  CHECK(summary["frames"]["count"].Int() == 2);
  CHECK(summary["unfinished"].Text() == R"([{"name":"Simulate","thread":"Game","begin_ns":21100000}])");
  const Json& audio = summary["memory"]["domains"].Named("Audio");
  CHECK(audio["live_bytes"].Int() == 300);
  CHECK(audio["peak_bytes"].Int() == 900);
  CHECK(audio["allocated_bytes_per_s"].Real() == 200000);
  CHECK(audio["failures"].Int() == 2);
  CHECK(audio["rejected"].IsNull());
  CHECK(summary["memory"]["domains"].Named("Mesh")["validity"].String() == "accounting_error");
  CHECK(summary["memory"]["domains"].Named("Mesh")["live_bytes"].IsNull());
  CHECK(summary["memory"]["not_covered"].Column() == Strings{"scripts"});
  const Json matched = shell.Summary("$FIXTURES/traces/ludus-export.json --match '*Live*'");
  CHECK(matched["memory"]["domains"].Named("Mesh")["live_bytes"].IsNull());
  const Json& gpu = summary["gpu"];
  CHECK(gpu["mean_frame_ns"].Int() == 1'000'000);
  CHECK(gpu["busy_ns"].Int() == 600'000);
  CHECK(gpu["passes"].Named("Shadows")["total_ns"].Int() == 800'000);  // Its slice is not added to its counter.
  CHECK(gpu["passes"].Named("Cull")["per_frame_ns"].Int() == 200'000);
  const std::string text = shell.Output("ludus-prof summarize $FIXTURES/traces/ludus-export.json");
  for (const char* part : {"Mesh (invalid", "not covered: scripts", "droppedSamples 3"}) CHECK(Contains(text, part));
}

TEST_CASE("text from a trace stays text") {
  const Shell shell;
  shell.Write("t", R"([{"ph":"X","name":"=1+2,\"\u001b[2J\u009b<img>|*x*\n","ts":0,"dur":1}])");
  CHECK(Contains(shell.Output("ludus-prof summarize t"), R"(=1+2,"\u001b[2J\u009b<img>|*x*\n)"));
  CHECK(Contains(shell.Output("ludus-prof summarize t --format csv"),
                 "\n\"'=1+2,\"\"\\u001b[2J\\u009b<img>|*x*\n\",1,1000,"));
  CHECK(Contains(shell.Output("ludus-prof summarize t --format markdown"),
                 R"(| \=1+2,"\\u001b\[2J\\u009b&lt;img\>\|\*x\*\\n |)"));
  CHECK(shell.Summary("t")["spans"].At(0)["name"].String() == "=1+2,\"\x1b[2J\xc2\x9b<img>|*x*\n");
}

TEST_CASE("text fits the terminal") {
  const Shell shell;
  shell.Write("long.json",
              R"([{"ph":"X","name":"start)" + std::string(300, 'x') + R"(end","ts":0,"dur":1},{"ph":"E","ts":2}])");
  for (const int columns : {60, 80}) {
    std::istringstream lines(
        shell.Output(fmt::format("export COLUMNS={}; ludus-prof summarize long.json; "
                                 "ludus-prof summarize - <$FIXTURES/traces/ludus-export.json",
                                 columns)));
    CHECK((Contains(lines.str(), "startx") && Contains(lines.str(), "xend")));
    for (std::string line; std::getline(lines, line);) {
      INFO(line);
      CHECK(std::count_if(line.begin(), line.end(), [](char byte) { return (byte & 0xC0) != 0x80; }) <= columns);
    }
  }
}

TEST_CASE("clang's totals come last, and are in no share, profile or comparison") {
  const Shell shell;
  shell.Write("main.json", R"({"traceEvents":[
    {"ph":"X","name":"Source","pid":1,"tid":1,"ts":10,"dur":60},
    {"ph":"X","name":"Frontend","pid":1,"tid":1,"ts":0,"dur":80},
    {"ph":"X","name":"Total Frontend","pid":1,"tid":2,"ts":0,"dur":80}],"beginningOfTime":1700000000000000})");
  shell.Output("for to in sgpt pftrace json; do ludus-prof convert main.json -o copy.$to; done");
  shell.Output("ludus-prof merge main.json -o merged.sgpt");
  for (const std::string file : {"main.json", "copy.sgpt", "copy.pftrace", "copy.json", "merged.sgpt"}) {
    INFO(file);
    CHECK(
        shell.Output("ludus-prof summarize --format json " + file +
                     " | jq -c '[.spans[].name], .unavailable[].name'") ==
        "[\"Source\",\"Frontend\",\"Total Frontend\"]\n\"shares of clang's Total rows, named frames and sections\"\n");
    CHECK(Contains(shell.Output("ludus-prof summarize " + file + " | grep Source"), "75.0%"));
    CHECK_FALSE(Contains(shell.Output("ludus-prof convert --to folded " + file), "Total"));
  }
  CHECK(shell.Summary("--by category main.json")["spans"].Items().at(0)["self_ns"].Int() == 80'000);
  CHECK_FALSE(Contains(shell.Output("ludus-prof diff --format json main.json main.json"), "Total Frontend"));

  // In any other producer's trace, that is just a name.
  shell.Output("jq 'del(.beginningOfTime)' main.json > other.json");
  CHECK(shell.Summary("other.json")["spans"].Items().at(0)["name"].String() == "Total Frontend");
}

TEST_CASE("--exclude drops what --match would keep") {
  const Shell shell;
  shell.Write("build.json", kBuild);
  CHECK(shell.Output("ludus-prof summarize build.json --exclude 'L*' --format json | "
                     "jq -c '[.spans[] | [.name, .self_ns]], .counters'") ==
        "[[\"Emit\",200000],[\"Source\",100000]]\n[]\n");
}

TEST_CASE("an option that cannot apply to the trace says so") {
  const Shell shell;
  shell.Write("build.json", kBuild);
  for (const auto& [arguments, warning] :
       {std::pair("summarize --match Lex --match Lox", "--match 'Lox' matched nothing"),
        {"summarize --thread back", "--thread 'back' matched nothing"},
        {"stats --exclude Lox", "--exclude 'Lox' matched nothing"},
        {"summarize --start 1s", "the cuts leave no events"},
        {"summarize --frame-budget 5ms", "no frames for --frame-budget"},
        {"summarize --by arg:file", "no span has what --by arg:file groups by"},
        {"convert --to json --level timing", "no GPU work for --level"}}) {
    const Outcome outcome = shell.Run(fmt::format("ludus-prof {} build.json", arguments));
    INFO(arguments << ": " << outcome.err);
    CHECK((outcome.status == 0 && Contains(outcome.err, warning)));
    CHECK(std::count(outcome.err.begin(), outcome.err.end(), '\n') == 1);
  }
  CHECK(shell.Run("ludus-prof summarize build.json --match Lex --thread front --by category").err ==
        "ludus-prof: warning: build.json: no span has what --by category groups by\n");
  CHECK(shell.Run("ludus-prof summarize build.json --match 'L*' --thread 1 --exclude Lines --end 1s").err.empty());
}

TEST_CASE("--per-frame is the same when the frames do not fit in memory") {
  const Shell shell;
  WriteGame(shell);
  const std::string table = "ludus-prof summarize game.json --per-frame --format csv";
  CHECK(shell.Output(table + " --memory 4K") == shell.Output(table));
}

TEST_CASE("stack samples are grouped by thread, process, module or line") {
  const Shell shell;
  shell.Write("t", R"({"stackFrames":{"1":{"name":"main","category":"game"},
    "2":{"name":"copy","category":"libc","parent":"1"},"3":{"name":"Draw","category":"game","parent":"1"}},
    "traceEvents":[{"ph":"M","name":"process_name","pid":7,"args":{"name":"server"}},
    {"ph":"X","name":"Tick","pid":7,"tid":1,"ts":0,"dur":9},{"ph":"X","name":"Send","pid":7,"tid":2,"ts":0,"dur":1},
    {"ph":"P","pid":7,"tid":1,"ts":1,"sf":2},{"ph":"P","pid":7,"tid":1,"ts":2,"sf":3},
    {"ph":"P","pid":7,"tid":2,"ts":3,"sf":3},{"ph":"P","pid":8,"tid":3,"ts":4,"sf":1}]})");
  const auto rows = [&](const std::string& by) {
    const Json functions = shell.Summary("t --by " + by)["functions"];
    std::string text;
    for (const Json& row : functions.Items())
      text += fmt::format("{} {}/{}; ", row["name"].String(), row["self_samples"].Int(), row["total_samples"].Int());
    return text;
  };
  CHECK(rows("thread") == "7/1 2/2; 7/2 1/1; 8/3 1/1; ");
  CHECK(rows("process") == "server 3/3; 8 1/1; ");
  CHECK(rows("module") == "game 3/4; libc 1/1; ");
  CHECK(rows("line") == "Draw 2/2; main 1/4; copy 1/1; ");
  CHECK(SpanFigures(shell.Summary("t --by process")) == "server 2 10000 10000");
  CHECK(shell.Summary("t --by module")["spans"].Column() == Strings{"Tick", "Send"});
  const Json lines = shell.Summary("$FIXTURES/traces/v8-profile.json --by line")["functions"];
  CHECK(std::ranges::any_of(lines.Column(), [](const std::string& name) { return Contains(name, " at "); }));
  CHECK(Contains(shell.Run("echo '[]' | ludus-prof summarize - --by line").err, "has no stack samples"));
}

TEST_CASE("series that say little get a line, unless rows were asked for, and a full gauge is drawn full") {
  const Shell shell;
  std::string json = "[";
  for (int time = 0; time < 4; ++time) {
    json +=
        fmt::format(R"({{"ph":"C","name":"Slots","ts":{0},"args":{{"value":64}}}},)"
                    R"({{"ph":"C","name":"Memory/process","ts":{0},"args":{{"ResidentBytes":{0},"FileBytes":{0}}}}},)",
                    time);
  }
  shell.Write("t", json + "]");
  const std::string brief = shell.Output("ludus-prof summarize t");
  CHECK((Contains(brief, "constant: Slots 64\n") && Contains(brief, "at their highest: process.FileBytes 3 B\n")));
  CHECK((Contains(brief, "Memory/process.ResidentBytes") && !Contains(brief, "Memory/process.FileBytes")));
  CHECK(Contains(shell.Output("ludus-prof summarize t --top 0"), "██   Slots"));
  CHECK(
      Contains(shell.Output("ludus-prof summarize t --start 1us --match 'S*'"), "trace: --start 1.00 us, --match S*"));
}
