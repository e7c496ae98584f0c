#include <random>

#include <fmt/format.h>

#include "converters/formats.hpp"
#include "converters/trace_file.hpp"
#include "libtrace/analysis/summarize.hpp"
#include "libtrace/base/error.hpp"
#include "libtrace/model/importer.hpp"
#include "libtrace/model/measure_arguments.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

using namespace ludus::test;
using namespace ludus::trace;

namespace {

constexpr const char* kFixture = "fixtures/traces/measures-and-weights.json";

// "name=value" for each measure, and then the rest of the text.
std::string Listed(std::string_view text, const Trace& trace) {
  std::string list;
  for (const Measure& measure : Measures(text))
    list += fmt::format("{}={} ", trace.measures[measure.id].name, measure.value);
  return list.append(Measures(text).Rest());
}

// Each function's self and total weight, after the type that they are of.
std::string Weights(const Json& summary) {
  std::string text = summary["weight"]["type"].String() + " in " + summary["weight"]["unit"].String();
  for (const Json& row : summary["functions"].Items())
    text += fmt::format("; {} {} {}", row["name"].String(), row["self_weight"].Text(), row["total_weight"].Text());
  return text;
}

// Spans in halves, out of order and with one count each, whose value is the span's number.
std::string CountedSpans(int spans, const std::string& count) {
  std::string json = "[";
  for (int span = spans; span > 0; --span) {
    json += fmt::format(R"({{"ph":"B","name":"step","ts":{},"ludus_flags":64}},)", 10 * span);
    json += fmt::format(R"({{"ph":"E","ts":{},"ludus_flags":64,"args":{{"counts":{{"{}":{}}}}}}},)", 10 * span + 5,
                        count, span);
  }
  return json;
}

}  // namespace

TEST_CASE("any measures come back as they were packed, and leave the rest of the text alone") {
  std::mt19937_64 random(5);
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<Measure> measures(random() % 6);
    for (Measure& measure : measures) {
      measure = {static_cast<MeasureKind>(random() % 7), static_cast<MeasureId>(1 + random() % kMeasureTypeLimit.most),
                 static_cast<std::int64_t>(random() >> random() % 64)};
    }
    const std::string text = WithMeasures(measures, "\"a\":1\x1f\"b\":2");
    const auto same = [](const Measure& one, const Measure& other) {
      return one.kind == other.kind && one.id == other.id && one.value == other.value;
    };
    REQUIRE(std::ranges::equal(Measures(text).List(), measures, same));
    REQUIRE((EventText::Split(text).args == "\"a\":1" && EventText::Split(text).fields == "\"b\":2"));
  }
}

TEST_CASE("lifting takes out only what spelling puts back") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"("caller":"f","cpu_ns":7,"counts":{"a":1,"b":2})", R"(cpu_ns=7 a=1 b=2 "caller":"f")"},
      {R"("work":{"draw_count":3,"pipeline":"p"},"frame":9)", R"(draw_count=3 frame=9 "work":{"pipeline":"p"})"},
      {R"("gpu_frame":18446744073709551615,"graph":"00000000000000ff")", "gpu_frame=-1 graph=255 "},
      // These would come back in another order or spelling, so their text stays.
      {R"("cpu_ns":7,"later":1)", R"(cpu_ns=7 "cpu_ns":7,"later":1)"},
      {R"("counts":{"a":"12","b":null})", R"(a=12 "counts":{"a":"12","b":null})"},
      {R"("work":{"pipeline":"p","draw_count":3e1})", R"(draw_count=30 "work":{"pipeline":"p","draw_count":3e1})"},
      {R"("cpu_ns":"soon","counts":5)", R"("cpu_ns":"soon","counts":5)"}};
  for (const auto& [arguments, lifted] : cases) {
    Trace trace;
    Batch batch;
    batch.Add({.kind = Kind::kSpan, .flags = kMeasuresInText}, arguments);
    batch.Add({.kind = Kind::kSpan}, arguments);  // Another tool's arguments are never ours.
    LiftMeasures(batch, trace, true);
    CHECK(Listed(batch.TextOf(batch.events[0]), trace) == lifted);
    SpellMeasures(batch, trace);
    CHECK((batch.events[0].flags == kEssential && batch.events[1].flags == 0));
    for (const Event& event : batch.events) CHECK(batch.TextOf(event) == arguments);
  }
}

TEST_CASE("measures keep their types in a trace that numbers them otherwise") {
  Trace from;
  Trace to;
  const MeasureId draws = from.measures.Intern(MeasureKind::kWork, "draw_count", "count");
  to.measures.Intern(MeasureKind::kCount, "cycles", "count");
  const std::string text = WithMeasures(std::vector<Measure>{{MeasureKind::kWork, draws, 3}}, "\"a\":1");
  CHECK(Listed(Importer(from, to).ImportText(text), to) == "draw_count=3 \"a\":1");

  const Shell shell;
  shell.Write("a.json", CountedSpans(3000, "cycles"));
  shell.Write("b.json", CountedSpans(10, "faults"));
  shell.Output("for name in a b; do ludus-prof convert $name.json -o $name.sgpt; done");
  for (const char* both : {"<(cat a.sgpt b.sgpt)", "<(ludus-prof merge --memory 4K a.sgpt b.json)"}) {
    const Json summary = shell.Summary(both);
    const Json& counts = summary["spans"].Named("step")["counts"];
    CHECK((counts["cycles"]["total"].Int() == 3000 * 3001 / 2 && counts["faults"]["total"].Int() == 55));
  }
}

TEST_CASE("there is a limit to the types of measure") {
  MeasureTypes types;
  for (std::size_t type = 0; type < kMeasureTypeLimit.most; ++type)
    types.Intern(MeasureKind::kCount, std::to_string(type), "count");
  CHECK(types.Intern(MeasureKind::kCount, "0", "count") == MeasureId::kFirstOther);
  CHECK_THROWS_AS(types.Intern(MeasureKind::kCount, "one more", "count"), Error);
}

TEST_CASE("a capture stores measures as numbers, and every export shows them as arguments") {
  const Shell shell;
  shell.Output("cp '" + SourcePath(kFixture) + "' in.json; ludus-prof convert in.json -o in.sgpt");
  const Json stored = shell.Parsed("python3 -B '" + SourcePath("tests/peers/read_sgpt.py") + "' in.sgpt");
  CHECK(stored.Named("Load")["measures"].Text() == R"({"cpu_ns":30000,"instructions":5000,"allocations":2})");
  CHECK_FALSE(stored.Named("Load").Has("text"));
  CHECK(stored.Named("Frame")["text"].String() == R"("caller":"main")");

  const std::string arguments = R"({"cpu_ns":30000,"counts":{"instructions":5000,"allocations":2}})";
  CHECK(Contains(shell.Output("ludus-prof convert in.sgpt --to ndjson | jq -r .args"), arguments));
  for (const std::string format : {"sgpt", "chrome-json", "perfetto"}) {
    shell.Output("ludus-prof convert in.sgpt -o out --to " + format);
    CHECK(Contains(shell.Output("ludus-prof convert out --to chrome-json"), arguments));
    CHECK(shell.Summary("out")["spans"].Named("Frame")["counts"]["instructions"]["self"].Int() == 2000);
    CHECK(shell.Summary("out --by arg:cpu_ns")["spans"].Named("90000")["counts"]["cpu_ns"]["self"].Int() == 60000);
  }
}

TEST_CASE("a program that uses the library sees measures as arguments, and can pass them on") {
  const Shell shell;
  shell.Output("ludus-prof convert '" + SourcePath(kFixture) + "' -o in.sgpt");
  const auto check_spans = [](Source& source, const Trace& trace) {
    int seen = 0;
    for (Batch batch; source.Next(batch);) {
      for (const Event& event : batch.events) {
        if (trace.strings[event.name] != "Load") continue;
        ++seen;
        CHECK(event.flags == kEssential);
        CHECK(batch.TextOf(event) == R"("cpu_ns":30000,"counts":{"instructions":5000,"allocations":2})");
      }
    }
    CHECK(seen == 1);
  };
  TraceFile file(shell.Path("in.sgpt"), {});
  check_spans(file, file.trace());
  Input input(shell.Path("in.sgpt"));
  Trace trace;
  check_spans(*ReadableFormat("sgpt").open_reader(input, trace, {.resources = {}, .keep_text = false}), trace);

  TraceFile again(shell.Path("in.sgpt"), {});
  const Summary summary = Summarize(again, again.trace(), GroupBy::Parse("arg:cpu_ns"));
  CHECK(summary.count_names == Strings{"cpu_ns", "instructions", "allocations"});
  CHECK((summary.spans.at(0).name == "90000" && summary.spans.at(0).counts.at(1).self == 2000));
  CHECK(summary.functions.weight == 1002);

  for (const std::string format : {"sgpt", "folded"}) {
    TraceFile source(shell.Path("in.sgpt"), {});
    Output output(shell.Path(format));
    Pump(source, source.trace(), {WritableFormat(format).open_writer(output, source.trace(), {}).get()});
    output.Commit();
  }
  CHECK(shell.Summary("sgpt").Text() == shell.Summary("in.sgpt").Text());
  CHECK(shell.Read("folded") == "main;heavy 1000\nmain;light 2\n");
}

TEST_CASE("a summary weighs the samples of one type") {
  const Shell shell;
  for (const std::string format : {"sgpt", "chrome-json", "perfetto"}) {
    shell.Output("ludus-prof convert '" + SourcePath(kFixture) + "' -o in --to " + format);
    const Json summary = shell.Summary("in --tree");
    CHECK(Weights(summary) == "cpu in count; heavy 1000 1000; light 2 2; main 0 1002");
    CHECK(summary["weight"]["types"].Text() == R"(["cpu","allocated","leaked","blocked"])");
    CHECK(summary["stacks"]["samples"].Int() == 3);
    CHECK(summary["functions"].Named("light")["self_samples"].Int() == 2);
    CHECK(summary["function_tree"].Named("heavy")["total_samples"].Int() == 1);
    CHECK(summary["function_tree"].Named("heavy")["total_weight"].Int() == 1000);
    CHECK(Weights(shell.Summary("in --weight blocked")) == "blocked in ns; heavy 25000 25000; main 0 25000");
    const Json leaked = shell.Summary("in --weight leaked");
    CHECK(Weights(leaked) == "leaked in bytes; heavy 4096 4096; main 0 4096; light 0 0");
    CHECK(leaked["weight"]["types"].Size() == 4);
  }
  CHECK(Contains(shell.Output("ludus-prof summarize in --weight allocated"), "4.00 KiB"));
  CHECK(Contains(shell.Output("ludus-prof summarize in --weight allocated --format html"), R"("unit":"B")"));
  CHECK(shell.Summary("<(ludus-prof convert in --weight leaked)")["weight"]["types"].Text() == R"(["leaked"])");
  CHECK(shell.Summary("$FIXTURES/traces/gpu-frames.json")["weight"].IsNull());

  const Outcome wrong = shell.Run("ludus-prof summarize in --weight heap");
  CHECK((wrong.status == 2 && Contains(wrong.err, "one of: cpu, allocated, leaked, blocked")));
}

TEST_CASE("a sample with no time lies in no window, and does not stretch the trace") {
  const Shell shell;
  shell.Write("in", R"({"traceEvents":[{"ph":"X","name":"a","ts":500,"dur":10},{"ph":"P","ts":505,"sf":1,"weight":2},
    {"ph":"P","ts":0,"sf":1,"weight":30,"ludus_flags":4}],"stackFrames":{"1":{"name":"f"}}})");
  shell.Output("ludus-prof convert in -o in.sgpt");
  CHECK(shell.Summary("in.sgpt")["duration_ns"].Int() == 10000);
  CHECK(Weights(shell.Summary("in.sgpt --thread '*'")) == "cpu in count; f 32 32");
  CHECK(Weights(shell.Summary("in.sgpt --end 8us")) == "cpu in count; f 2 2");
  CHECK(Contains(shell.Run("ludus-prof summarize in --end 8us").err, "that have no time were left out by the cut (1)"));
}

TEST_CASE("a weight that is no whole number is reported") {
  const Shell shell;
  shell.Write("in", R"({"traceEvents":[{"ph":"i","ts":0}],"stackFrames":{"1":{"name":"f"}},"samples":[
    {"ts":1,"sf":1,"weight":-5},{"ts":2,"sf":1,"weight":10.5},{"ts":3,"sf":1,"weight":"1e2"}]})");
  const Outcome outcome = shell.Run("ludus-prof convert in --to folded");
  CHECK((outcome.out == "f 112\n" && Contains(outcome.err, "were taken as 1 (1)") &&
         Contains(outcome.err, "were rounded (1)")));
}

TEST_CASE("two sample types with one name are told apart by their units") {
  const Shell shell;
  shell.Write("in", R"({"traceEvents":[{"ph":"i","ts":0}],"stackFrames":{"1":{"name":"f"}},"samples":[{"ts":1,"sf":1},
    {"ts":2,"sf":1,"ludus_weights":[{"type":"cpu","unit":"ns","weight":500}]}]})");
  CHECK(Contains(shell.Output("ludus-prof summarize in"), "chooses from: cpu/count, cpu/ns"));
  CHECK(shell.Output("ludus-prof convert in --weight cpu/ns --to folded") == "f 500\n");
}

TEST_CASE("a sample with no time is inside no span, and does not move the times of an export") {
  const Shell shell;
  shell.Write("in", R"({"traceEvents":[{"ph":"X","name":"a","ts":0,"dur":9}],"stackFrames":{"1":{"name":"f"}},
    "samples":[{"ts":1,"sf":1,"ludus_flags":4}]})");
  CHECK(shell.Summary("in --exclude a")["functions"].Size() == 1);
  CHECK(shell.Summary("in --match a")["functions"].Size() == 0);
  CHECK(Contains(shell.Output(R"(sed 's/"ts":0/"ts":1700000000000000/' in | ludus-prof convert - --to json)"),
                 "baseTimeNanoseconds"));
}

TEST_CASE("what a window says of unused options is the same from a file and a pipe") {
  const Shell shell;
  std::string json = R"({"stackFrames":{"1":{"name":"f"}},"traceEvents":[{"ph":"X","name":"early","ts":0,"dur":1},)"
                     R"({"ph":"P","ts":1,"sf":1,"ludus_weights":[{"type":"rare","unit":"count","weight":2}]})";
  for (int time = 2; time < 70'000; ++time)
    json += R"(,{"ph":"X","name":"a","dur":1,"ts":)" + std::to_string(time) + "}";
  shell.Write("in", json + "]}");
  shell.Output("ludus-prof convert in -o in.sgpt");
  for (const std::string input : {"in.sgpt", "- < <(cat in.sgpt)"}) {
    const Outcome outcome =
        shell.Run("ludus-prof summarize --start 69ms --weight rare --match early --match a " + input);
    INFO(outcome.err);
    CHECK((outcome.status == 0 && Contains(outcome.err, "'early' matched nothing") &&
           Contains(outcome.err, "no samples of the type 'rare' between")));
  }
}

TEST_CASE("a warning says when the cuts leave no samples of the chosen type") {
  const Shell shell;
  shell.Write("in", R"({"stackFrames":{"1":{"name":"f"}},"traceEvents":[
    {"ph":"X","name":"tick","tid":1,"ts":0,"dur":10},{"ph":"X","name":"tick","tid":1,"ts":10,"dur":10},
    {"ph":"P","ts":1,"sf":1,"ludus_weights":[{"type":"rare","unit":"count","weight":2}]},{"ph":"P","ts":11,"sf":1}]})");
  const auto warnings = [&](const std::string& cut) {
    const Outcome outcome = shell.Run("ludus-prof summarize in --frame-span tick --weight rare " + cut);
    CHECK(outcome.status == 0);
    return outcome.err;
  };
  for (const std::string cut : {"--frames 1", "--frames 1 --end 5us", "--frames 0 --thread 1"})
    CHECK(Contains(warnings(cut), "the cuts leave no samples of the type 'rare'"));
  CHECK(warnings("--frames 0").empty());
  CHECK(warnings("").empty());
}

TEST_CASE("a profile holds every sample type that its format can") {
  const Shell shell;
  const std::string convert = "ludus-prof convert '" + SourcePath(kFixture) + "' ";
  const Outcome folded = shell.Run(convert + "--to folded");
  CHECK(folded.out == "main;heavy 1000\nmain;light 2\n");
  CHECK(Contains(folded.err, "samples of the type 'leaked' beside those of 'cpu'; choose with --weight (2)"));
  CHECK(shell.Output(convert + "--to folded --weight allocated") == "main;heavy 4096\nmain;light 1000\n");
  CHECK(Contains(shell.Run(convert + "--to csv").err, "stack samples"));

  const Json speedscope = shell.Parsed(convert + "--to speedscope");
  const Json& profiles = speedscope["profiles"];
  CHECK(profiles.Column("unit") == Strings{"none", "bytes", "bytes", "nanoseconds"});
  CHECK(profiles.Named("main (allocated)")["weights"].Text() == "[4096,1000]");

  if (!HasPeer("go")) return;
  shell.Output(convert + "-o out.pb.gz");
  const auto total = [&](const std::string& options) {
    return shell.Output("go tool pprof -top " + options + " out.pb.gz | grep -o '[^ ]* total'");
  };
  CHECK(total("") == "1002 total\n");
  CHECK(total("-sample_index=allocated -unit=B") == "5096B total\n");
  CHECK(total("-sample_index=blocked -unit=ns") == "25000ns total\n");
}

TEST_CASE("the gate names the functions that gained weight, beyond what a few heavy samples could do by chance") {
  const Shell shell;
  const auto write = [&](const std::string& name, int span_us, int copies, int loads, const std::string& type) {
    std::string json = fmt::format(R"({{"traceEvents":[{{"ph":"X","name":"Work","ts":0,"dur":{}}})", span_us);
    for (int sample = 0; sample < copies + loads; ++sample) {
      json +=
          fmt::format(R"(,{{"ph":"P","ts":1,"sf":{},"ludus_weights":[{{"type":"{}","unit":"bytes","weight":4096}}]}})",
                      sample < copies ? 1 : 2, type);
    }
    shell.Write(name, json + R"(],"stackFrames":{"1":{"name":"copy"},"2":{"name":"load"}}})");
  };
  write("base", 400'000, 100, 100, "allocated");
  write("head", 4'000'000, 200, 115, "allocated");
  write("other", 4'000'000, 200, 115, "leaked");
  shell.Output("ludus-prof convert --baseline base -o baseline.sgpt");
  for (const std::string base : {"base", "baseline.sgpt"}) {
    const Json result = Json::Parse(shell.Run("ludus-prof diff --format json " + base + " head").out);
    REQUIRE(result["functions"].Column() == Strings{"copy"});
    CHECK(result["functions"].At(0)["gained_weight"].Real() == 100 * 4096);
    CHECK(result["functions"].At(0)["gained_samples"].IsNull());
    CHECK(result["weight"].Text() == R"({"type":"allocated","unit":"bytes"})");
  }
  const Outcome unlike = shell.Run("ludus-prof diff baseline.sgpt other");
  CHECK(Contains(unlike.out + unlike.err, "functions are not compared"));
}
