#include <set>

#include <fmt/format.h>

#include "converters/sgpt/container.hpp"
#include "converters/sgpt/sgpt.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

// The files in fixtures/frozen were written by a released version. They never change, and nor does what they mean.

using namespace ludus::test;
using namespace ludus::trace;

namespace {

std::string TrackText(const Trace& trace, TrackId track) {
  if (track == TrackId::kNone) return "";
  const TrackKey& key = trace.Key(track);
  const TrackInfo& info = trace.Info(track);
  const StringTable& strings = trace.strings;
  return fmt::format("{}/{}:{},{},{},{},{},{},{},{},{}", TrackText(trace, key.parent), Index(key.kind),
                     strings[key.label], strings[key.group], strings[key.detail], strings[key.origin],
                     strings[info.name], strings[info.unit], strings[info.capacity], Index(info.behaviour),
                     Index(info.role));
}

std::string ValueText(const Trace& trace, const Event& event) {
  if (event.kind != Kind::kSample) return fmt::format("{}:{}", Index(event.value_type), event.value);
  std::string text;
  for (StackId stack = event.Stack(); stack != StackId::kNone; stack = trace.Frame(stack).caller) {
    const StackFrame& frame = trace.Frame(stack);
    text += fmt::format("<{},{},{},{}", trace.strings[frame.function], trace.strings[frame.module],
                        trace.strings[frame.file], frame.line);
  }
  return text;
}

std::string MeasuresText(const Trace& trace, std::string_view event_text) {
  std::string text;
  for (const Measure& measure : Measures(event_text)) {
    const MeasureType& type = trace.measures[measure.id];
    text += fmt::format("|{},{},{}={}", Index(type.kind), type.name, type.unit, measure.value);
  }
  return text;
}

struct Contents {
  std::string text;  // A line for each event, then for each run and what it holds.
  std::set<Kind> kinds;
  std::set<MeasureKind> measure_kinds;
};

Contents ContentsOf(const std::string& path) {
  Input input(path);
  Trace trace;
  const auto reader = sgpt::OpenReader(input, trace, {});
  std::vector<Batch> batches;
  for (Batch batch; reader->Next(batch);) batches.push_back(batch);
  CHECK((trace.defects.Empty() && trace.notices.empty()));
  Contents contents;
  for (const Batch& batch : batches) {
    for (const Event& event : batch.events) {
      const EventText text = EventText::Split(batch.TextOf(event));
      contents.kinds.insert(event.kind);
      for (const Measure& measure : Measures(batch.TextOf(event))) contents.measure_kinds.insert(measure.kind);
      contents.text +=
          fmt::format("{}|{}|{}|{}|{}|{}|{}|{}|{}|{}|{}|{}|{}|{}{}\n", batch.run, event.time, Index(event.kind),
                      ValueText(trace, event), event.id, event.flags, int{event.phase}, trace.strings[event.name],
                      trace.strings[event.category], TrackText(trace, event.track), TrackText(trace, event.thread),
                      text.args, text.fields, text.end_fields, MeasuresText(trace, batch.TextOf(event)));
    }
  }
  for (const Run& run : trace.runs) {
    contents.text += fmt::format("run|{}|{}|{}|{}|{}|{}\n", run.base_ns, run.label, run.command.size(),
                                 run.exit_code.value_or(-1), run.wall_ns.value_or(-1), run.unavailable.size());
    for (const auto* members : {&run.settings, &run.metadata, &run.graphs}) {
      for (const auto& [key, value] : *members) contents.text += fmt::format("{}={}\n", key, value);
    }
  }
  return contents;
}

}  // namespace

TEST_CASE("the frozen capture of format version 1 opens whole") {
  const std::string path = SourcePath("fixtures/frozen/v1.sgpt");
  const std::string bytes = ReadFile(path);
  for (const char* type : {"meta", "runs", "topo", "evts", "syms", "dire"})
    CHECK(Contains(bytes, std::string(sgpt::kSync) + type));
  const Contents contents = ContentsOf(path);
  CHECK(contents.kinds.size() == 16);
  const Shell shell;
  shell.Write("now.txt", contents.text);
  CHECK(shell.Run("diff $FIXTURES/frozen/v1.txt now.txt 2>&1").out.empty());

  const Json summary = shell.Summary("$FIXTURES/frozen/v1.sgpt");
  CHECK(summary["spans"].Named("Solver")["count"].Int() == 12);
  CHECK(summary["functions"].Size() > 0);
}

TEST_CASE("the frozen capture of format version 2 opens whole") {
  const Contents contents = ContentsOf(SourcePath("fixtures/frozen/v2.sgpt"));
  CHECK(contents.measure_kinds.size() == 7);
  const Shell shell;
  shell.Write("now.txt", contents.text);
  CHECK(shell.Run("diff $FIXTURES/frozen/v2.txt now.txt 2>&1").out.empty());

  const Json summary = shell.Summary("$FIXTURES/frozen/v2.sgpt --weight allocated");
  CHECK(summary["spans"].Named("Frame")["counts"]["instructions"]["self"].Int() == 2000);
  CHECK(summary["functions"].Named("heavy")["self_weight"].Int() == 4096);
}

TEST_CASE("the frozen baseline of each format version still gates a capture") {
  const std::string version = GENERATE("v1", "v2");
  const Json result = Shell().Parsed(fmt::format(
      "ludus-prof diff --format json $FIXTURES/frozen/{0}-baseline.sgpt $FIXTURES/frozen/{0}.sgpt", version));
  CHECK((result["added"].Size() == 0 && result["removed"].Size() == 0));
  CHECK(result["metrics"].Size() > 50);
  for (const Json& metric : result["metrics"].Items()) {
    // The baselines are older than this one metric.
    if (metric["name"].String() != "trace.duration") CHECK(metric["base"].Text() == metric["head"].Text());
  }
}

TEST_CASE("a program with the probe of version 0.1 is recorded, whether it is launched or attached to") {
  const Shell shell;
  shell.Output(R"sh(set -e
    cc -fno-builtin $FIXTURES/frozen/programs-0.1/probe_layout.c -o old -ldl
    ludus-prof record -o launched.sgpt -- ./old
    ludus-prof record -o counted.sgpt --per-span cpu,heap -- ./old
    ./old & until test -e ready; do kill -0 $!; sleep 0.01; done
    ludus-prof record -o attached.sgpt --pid $!; wait $!)sh");
  for (const std::string capture : {"launched.sgpt", "counted.sgpt", "attached.sgpt"}) {
    INFO(capture);
    const Json summary = shell.Summary(capture);
    CHECK(summary["defects"].Size() == 0);
    CHECK(summary["frames"]["count"].Int() == 3);
    CHECK(summary["spans"].Named("Update")["count"].Int() == 3);
    CHECK(summary["spans"].Named("Update")["min_ns"].Int() > 1'000'000);
    CHECK(summary["counters"].Named("score")["last"].Int() == 30);
    CHECK(summary["counters"].Named("enemies")["last"].Int() == 43);
    CHECK(summary["counters"].Named("contacts")["last"].Int() == 2);
    CHECK(summary["memory"]["domains"].Named("physics")["peak_bytes"].Int() == 128);
    CHECK(summary["gpu"]["passes"].Named("Shadows")["total_ns"].Int() == 12'000);
    CHECK(summary["gpu"]["passes"].Named("Shadows")["work"]["vertex_count"].Int() == 900);
    CHECK(shell.Summary(capture + " --thread Main")["spans"].Column() == Strings{"Update"});
    CHECK(shell.Output("ludus-prof convert --to chrome-json " + capture +
                       R"( | jq -j '.traceEvents[] | select(.name == "Hit").ph')") == "isfisfisf");
  }
  const Json counts = shell.Summary("counted.sgpt")["spans"].Named("Update")["counts"];
  CHECK(counts["cpu_ns"]["total"].Int() == 1500);
  CHECK(counts["allocations"]["total"].Int() == 3);
  CHECK(counts["allocated_bytes"]["total"].Int() == 300);
}
